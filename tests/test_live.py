import logging

import chex
import jax
import numpy as np
import pytest

from jaxtutor import live, settings
from jaxtutor.errors import UserError
from jaxtutor.recommenders.item.livegraph import LiveGraph
from jaxtutor.testing import awkward_log

LOG, KEY = awkward_log(), jax.random.key(0)
METHOD = settings.override(
    settings.sized(LiveGraph(), "quick"), ["probes.when=always", "pool=12", "window=6"]
)


@pytest.fixture(scope="module")
def course():
    text = np.random.default_rng(0).normal(size=(LOG.num_concepts, 5))
    return live.Course.train(KEY, LOG, METHOD, text, length=4, shown=16)


def cycle(course, graph, student, correct=(True, False)):
    offer = course.tutor.rerank(graph, student, course.indices(map(str, range(2, 22)), room=24))
    probe = course.tutor.probe(KEY, graph, offer)
    return offer, probe, *course.tutor.update(graph, student, probe, np.array(correct))


def test_it_has_learned_which_exercises_are_hard_and_its_reasons_add_up(course):
    offer = cycle(course, course.tutor.graph(), course.student(LOG, "1"))[0]
    listed, reasons = offer.ranking, dict(offer.ranking.reasons)
    assert listed.exercises.mean() > 15 and offer.pool.valid.sum() == 12  # harder with the number
    assert reasons.pop("chance").mean() < 0.5 and offer.weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(sum(reasons.values()), listed.scores, atol=1e-6)
    assert reasons["variety"][0] == pytest.approx(METHOD.variety)


def test_a_probe_moves_its_edge_with_the_outcome_and_joins_the_history(course):
    graph, student = course.tutor.graph(), course.tutor.enrol()
    _, probe, raised, after = cycle(course, graph, student, (False, False))
    lowered, edge = cycle(course, graph, student)[2], tuple(probe.concepts)
    assert probe.ask and lowered.strength[edge] < graph.strength[edge] < raised.strength[edge]
    assert after.probes == 1 and after.history.mask.sum() == 2
    assert after.history.exercise[-2:].tolist() == probe.exercises.tolist()
    unasked = course.tutor.update(graph, student, probe.replace(ask=~probe.ask), np.ones(2, bool))
    chex.assert_trees_all_equal(unasked, (graph, student))
    spent = course.tutor.update_in_place(graph, student, probe, np.zeros(2, bool))
    chex.assert_trees_all_equal(spent, (raised, after))


def test_answers_given_one_by_one_equal_the_log_and_nothing_recompiles(course, caplog):
    tutor, at = course.tutor, LOG.answers_of(np.array([LOG.lengths.argmax()]))
    graph, logged = tutor.graph(), course.student(LOG, LOG.lengths.argmax())
    cycle(
        course,
        *cycle(course, graph, tutor.observe(tutor.enrol(), LOG.exercise[0], LOG.correct[0]))[2:],
    )
    student = tutor.enrol()
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        for exercise, correct in zip(LOG.exercise[at], LOG.correct[at], strict=True):
            student = tutor.observe(student, exercise, correct)
            offer = cycle(course, graph, student)[0]
    assert len(at) > tutor.shown and not caplog.records
    chex.assert_trees_all_close(offer, cycle(course, graph, logged)[0], atol=1e-6)


def test_unknown_exercises_are_refused_by_id_and_passed_over_by_index(course):
    for unknown in ("nonesuch", "0"):
        with pytest.raises(UserError, match=f"such as '{unknown}'"):
            course.indices(["5", unknown])
    candidates = np.int32([0, 5, 99, *[-1] * 21])
    graph = course.tutor.graph()
    offer = course.tutor.rerank(graph, course.tutor.enrol(), candidates)
    assert offer.ranking.exercises.tolist() == [5, -1, -1, -1]
    assert not course.tutor.probe(KEY, graph, offer).ask


def test_a_saved_state_goes_on_as_if_unbroken(course, tmp_path):
    graph, student = cycle(course, course.tutor.graph(), course.tutor.enrol())[2:]
    for _ in range(2):
        live.save(tmp_path / "state", course, graph, {np.str_("=张/1"): student})
    again, saved, students = live.load(tmp_path / "state")
    assert again.tutor.model.design.probes.when == "always" and len(list(tmp_path.iterdir())) == 1
    chex.assert_trees_all_equal(
        cycle(again, saved, students["=张/1"]), cycle(course, graph, student)
    )


def test_other_files_are_neither_loaded_nor_overwritten(course, tmp_path):
    path, graph = tmp_path / "state", course.tutor.graph()
    live.save(path, course, graph, {})
    path.chmod(0o600)
    live.save(path, course, graph, {})
    assert path.stat().st_mode & 0o777 == 0o600
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    with pytest.raises(UserError, match="damaged"):
        live.load(path)
    for content, message in {
        b"notes": "not a saved",
        whole.replace(b"live 1", b"live 2"): "later",
    }.items():
        path.write_bytes(content)
        for use in (lambda: live.load(path), lambda: live.save(path, course, graph, {})):
            with pytest.raises(UserError, match=message):
                use()
        assert path.read_bytes() == content


def test_odd_times_and_marks_are_tamed_and_a_long_record_of_probes_changes_nothing(course):
    student = course.tutor.enrol()
    for correct, gap in [(np.nan, -5.0), (0.2, np.nan), (1.0, 7.0)]:
        student = course.tutor.observe(student, 5, correct, gap)
    assert student.history.gap[-3:].tolist() == [0, 1, 7]
    assert student.history.correct[-3:].tolist() == [False, False, True]
    few, many = (
        cycle(course, course.tutor.graph(), student.replace(probes=student.probes + n))[0]
        for n in (4, 3000)
    )
    chex.assert_trees_all_equal(few, many)
