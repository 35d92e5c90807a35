import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import sequences, testing
from jaxtutor.base import take
from jaxtutor.benchmark import conditions
from jaxtutor.benchmark.cases import Cases, Cut
from jaxtutor.benchmark.teaching import Pupil, teach
from jaxtutor.errors import UserError
from jaxtutor.recommenders.controls import Control, LookAhead
from jaxtutor.recommenders.item.gaps import Gaps
from jaxtutor.simulator.classroom import Classroom, Rules
from jaxtutor.tracers.reading import states_after

KEY, LOG = jax.random.key(0), testing.awkward_log()
SPLIT = LOG.split()
# Wrong and right answers on each concept. Mastery is 0.1, 0.5, 0.8, 0.25, 0.9, 0.6 and 0.05.
COUNTS = np.array([[[9, 1, 2, 3, 1, 4, 19], [1, 1, 8, 1, 9, 6, 1]]], np.float32)
MASTERY = COUNTS[0, 1] / COUNTS[0].sum(0)


def taught(method, rules=Rules(), length=1, draws=1, targets=(3,)):
    """Both models count answers, and start from `COUNTS`."""
    context = testing.problem_of(LOG, ("dkt",), length).context.replace(rules=rules)
    model = context.models["dkt"].replace(params={"log_prior": np.log(COUNTS)})
    context, room = context.replace(models={"dkt": model}), Classroom(model, model, rules)
    pupil = Pupil(sequences.gather(LOG, np.full(2, -1)), COUNTS, np.isin(np.arange(7), targets))
    run = jax.jit(teach, static_argnames="draws")
    return jax.device_get(
        run(KEY, pupil, method, {}, context, room, np.eye(7)[0], draws=draws)
    ), context


def test_eq_1_lists_the_largest_gaps_and_breaks_ties_by_difficulty():
    tasks, context = taught(Gaps("dkt"), length=8)
    path, curriculum = tasks["tga"]["exercise"], jax.device_get(context.curriculum)
    gaps = np.where(curriculum.concepts >= 0, 1 - MASTERY[curriculum.concepts], 0).sum(1)
    expected = np.lexsort((-curriculum.difficulty, -gaps * curriculum.available))[:8]
    np.testing.assert_array_equal(path, expected)
    np.testing.assert_array_equal(tasks["gpp"]["exercise"], path)


def test_thresholded_answers_give_the_exact_gain_on_each_task():
    """Concept 0 is the weakest, and is failed for certain. No training student met 6."""
    tasks, context = taught(Control("weakest"), Rules("thresholded"), targets=(0, 3, 6))
    assert context.curriculum.concept_attempts[6] == 0
    asked = np.isin(np.arange(7), context.curriculum.concepts[tasks["tga"]["exercise"][0]])
    change = COUNTS[0, 1] / (COUNTS[0].sum(0) + asked) - MASTERY
    assert asked[0] and not tasks["tga"]["correct"][0]
    for task, concepts in {"tga": [0, 3], "gpp": [0, 3], "custom": [0]}.items():
        assert tasks[task]["gain"] == pytest.approx(change[concepts].mean(), abs=1e-6)


def test_sampled_answers_teach_a_counting_model_nothing_on_average():
    tasks, _ = taught(Control("targeted"), length=4, draws=4000)
    assert tasks["tga"]["concepts"] == 1
    assert tasks["tga"]["success"] == pytest.approx(0.25, abs=0.01)
    assert abs(tasks["tga"]["gain"]) < 0.01


def test_the_look_ahead_picks_what_gains_most():
    """With certain answers, one on concept 5 adds 0.036, on 2 adds 0.018, and on 3 takes 0.05."""
    tasks, context = taught(LookAhead(), Rules("thresholded"), targets=(2, 3, 5))
    assert context.curriculum.concepts[tasks["tga"]["exercise"][0], 0] == 5
    assert tasks["tga"]["gain"] == pytest.approx((7 / 11 - 0.6) / 3, abs=1e-6)


def test_a_tutor_sees_nothing_of_the_evaluator_but_its_answers():
    observer = testing.problem_of(LOG, ("dkt",)).context.models["dkt"]

    @jax.jit
    def seen(state):
        room = Classroom(observer, observer, Rules("thresholded"))
        lesson, first = room.begin(state, jnp.asarray(COUNTS), room.rules.tasks(np.ones(7))["gpp"])
        result = room.step(KEY, lesson, jnp.int32(5))[1]
        return jax.tree.leaves((first, result.observation)), result.reward

    other = COUNTS.copy()
    other[0, :, 5], other[0, :, 0] = (1, 3), (1, 9)
    for ours, theirs in zip(seen(COUNTS)[0], seen(other)[0], strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_cases_cut_each_log_into_history_and_targets():
    cases = Cases.of(LOG, SPLIT.test, Cut())
    assert set(cases.student) == {s for s in SPLIT.test if LOG.lengths[s] >= 10}
    histories = cases.histories(cases.past(LOG), 12)
    model = testing.problem_of(LOG, ("dkt",)).context.models["dkt"]
    states = states_after(model, LOG, cases.student, cases.cut)
    for row, student in enumerate(cases.student):
        log, length = sequences.stream(LOG, np.array([student])), LOG.lengths[student]
        past, history = take(log, np.s_[: round(0.6 * length)]), take(histories, row)
        assert history.exercise[history.mask].tolist() == past.exercise[-12:].tolist()
        assert history.mask[-1] and history.first.sum() == 1
        assert set(np.flatnonzero(cases.targets[row])) == set(
            log.concepts[-round(0.2 * length) :].ravel()
        ) - {-1}
        assert states[row].sum() == 14 + (past.concepts >= 0).sum()


def test_conditions_keep_flip_or_cut_what_they_say():
    log = dataclasses.replace(LOG, time=np.arange(len(LOG.correct), dtype=float))
    mild, harsh = (conditions.for_training(name, log) for name in ("sparse80", "sparse20"))
    np.testing.assert_array_equal(harsh.lengths, np.maximum(np.round(0.2 * log.lengths), 1))
    assert set(harsh.time) < set(mild.time) and (np.diff(harsh.time) > 0).all()
    np.testing.assert_array_equal(harsh.exercise, log.exercise[harsh.time.astype(int)])
    assert np.mean(conditions.for_training("noise20", log).correct != log.correct) == pytest.approx(
        0.2, abs=0.03
    )
    cold = conditions.for_histories("cold5", log)
    np.testing.assert_array_equal(cold.lengths, np.minimum(log.lengths, 5))
    np.testing.assert_array_equal(cold.time[cold.offsets[1:] - 1], log.offsets[1:] - 1)
    assert conditions.for_training("cold5", log) is log
    with pytest.raises(UserError, match="no condition"):
        conditions.parse("noise0")
