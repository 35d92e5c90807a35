import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxtutor import advice
from jaxtutor.advice.advisor import task_of
from jaxtutor.advice.listing import distinct
from jaxtutor.base import Curriculum
from jaxtutor.data.load import read
from jaxtutor.errors import UserError
from jaxtutor.recommenders.registry import METHODS
from jaxtutor.studies import recommend
from jaxtutor.studies.methods import fit

CONCEPTS = "add", "<b>times</b>", "=divide"
SMALL = "planner.growth.members=2", "planner.growth.updates=20", "shown=16"


def answers():
    rng = np.random.default_rng(0)
    exercise = rng.integers(12, size=600)
    return pd.DataFrame(
        {
            "student": [f"s{i:02}" for i in np.arange(600) // 15],
            "exercise": [f"e{i}" for i in exercise],
            "concept": np.array(CONCEPTS)[exercise % 3],
            "correct": 1 * (rng.random(600) < 0.3 + exercise / 24),
        }
    )


def configure(*changes, log=None, **fields):
    log = answers() if log is None else log
    return recommend.Config.of("quick", *SMALL, *changes, dataset=(log,), **{"top": 3} | fields)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("recommend")
    return out, recommend.run(configure(), out)


def test_every_student_gets_distinct_exercises_and_true_reasons(finished):
    (out, tables), log = finished, answers()
    listed = tables["recommendations"]
    assert list(listed)[:6] == ["student", "rank", "exercise", "concepts", "p_correct", "reason"]
    assert listed["rank"].tolist() == [1, 2, 3] * 40 and listed.p_correct.between(0.1, 0.9).all()
    assert not listed.duplicated(["student", "exercise"]).any()
    for row in listed.itertuples():
        assert (log.concept[log.exercise == row.exercise] == row.concepts).all()
        own = log.correct[(log.student == row.student) & (log.concept == row.concepts)]
        record = f"{own.sum()} of {len(own)} right so far" if len(own) else "not yet practised"
        assert f"{row.concepts} ({record})" in row.reason
    assert "<b>times" not in (out / "report.html").read_text()
    assert not pd.read_csv(out / "recommendations.csv").concepts.str.startswith("=").any()
    assert b"s01" not in (out / "model.jaxtutor").read_bytes()


def test_a_saved_model_serves_a_newer_log_without_training(finished, tmp_path, monkeypatch):
    (out, tables), log = finished, answers()
    monkeypatch.setattr(fit, "sweep", None)
    extra = pd.DataFrame(
        [["new", "e99", "add", 1], ["new", "e99", "add", 0], ["lost", "e98", "roots", 1]],
        columns=log.columns,
    )
    # Other first rows give the newer log other indices.
    newer = pd.concat([extra, log[log.student >= "s30"]], ignore_index=True)
    again = recommend.run(configure(log=newer, model=str(out)), tmp_path)
    first, second = (t["recommendations"].set_index("student") for t in (tables, again))
    pd.testing.assert_frame_equal(second.drop(["new", "lost"]), first.loc["s30":])
    assert len(second.loc["new"]) == len(second.loc["lost"]) == 3
    assert {*again["unknown"][["kind", "id", "answers"]].itertuples(index=False)} == {
        ("exercise", "e99", 2),
        ("exercise", "e98", 1),
        ("concept", "roots", 1),
    }
    assert "unknown to the model: 2" in recommend.summary(again)
    assert again["summary"].answers_left_out.item() == 1
    assert (tmp_path / "model.jaxtutor").read_bytes() == (out / "model.jaxtutor").read_bytes()


def test_a_newer_log_is_read_whole_however_it_is_typed(finished):
    advisor, log = advice.load(finished[0]), answers()
    retyped = log.assign(exercise=log.exercise.str.upper(), concept=log.concept.str.upper())
    found = advisor.advise(read(retyped), 3)["recommendations"]
    pd.testing.assert_frame_equal(found, finished[1]["recommendations"])

    # These differ only in answers before the latest 16.
    early = pd.concat([log[:40].assign(student=str(x), correct=x) for x in (0, 1)])
    long = pd.concat([early, *(log[40:56].assign(student=str(x)) for x in (0, 1))])
    chances = advisor.advise(read(long), 3)["recommendations"].groupby("student").p_correct.mean()
    assert chances["1"] > chances["0"] + 0.02

    wide = pd.DataFrame([["a", "e1", ";".join(CONCEPTS), 1]], columns=log.columns)
    aligned = advisor.catalogue.align(read(pd.concat([wide, log])), 1, False).log
    assert aligned.concept_counts()[0].sum() == 603
    # Concepts stand in for this log's exercises, and must not pass for the model's.
    named = dataclasses.replace(advisor.catalogue, exercise_ids=np.array(CONCEPTS, object))
    assert (named.align(read(log.drop(columns="exercise")), 1, False).log.exercise == -1).all()


def test_targets_are_found_by_name_and_taught_or_prepared_for(finished):
    listed = advice.load(finished[0]).advise(read(answers()), 3, ["ADD"])["recommendations"]
    assert (listed.concepts == "add").mean() > 0.5
    assert (listed.concepts.eq("add") | listed.reason.str.endswith("prepares for add.")).all()


def test_the_default_aim_leaves_out_concepts_that_cannot_be_taught(finished):
    task = task_of((), advice.load(finished[0]).catalogue, np.array([True, False, True]))
    assert task.weights(jnp.array([0.2, 0.2, 0.9]), 0.5).tolist() == [1, 0, 0]


def test_a_student_with_nothing_left_to_gain_still_gets_a_list(finished):
    log = answers()
    drilled = log[log.concept == "add"].sample(3000, replace=True, random_state=0)
    log = pd.concat([log, drilled.assign(student="s00", correct=1)])
    listed = advice.load(finished[0]).advise(read(log), 3, ["add"])["recommendations"]
    own = listed[listed.student == "s00"]
    assert own["rank"].tolist() == [1, 2, 3] and own.reason.str.contains("little gain").all()


def test_a_repeated_or_solved_exercise_gives_way_to_its_nearest():
    curriculum = Curriculum.plain(6).replace(
        concepts=np.array([[0], [0], [0], [0], [1], [2]]),
        attempts=np.full(6, 10.0),
        right=np.array([1.0, 9, 2, 6, 5, 5]),
    )
    wanted, solved = jnp.array([0, 0, 0, 0, 0, 0, -1]), jnp.arange(6) == 2
    found = distinct(wanted, solved, jax.tree.map(jnp.asarray, curriculum), jnp.arange(6) == 5)
    assert found.tolist() == [0, 3, 1, 2, 5, -1, -1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"targets": ("ad",)}, "Did you mean add"),
        ({"methods": ("all",)}, "one method"),
        ({"top": 0}, "between 1 and 100"),
        ({"model": "missing"}, "is not a file"),
        ({"model": __file__}, "is not a saved model"),
        ({"model": True, "methods": ("ac",)}, "holds planner, not ac"),
        ({"model": True, "log": answers().assign(concept="other")}, "shares no concept"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(finished, tmp_path, fields, message):
    fields = fields | ({"model": str(finished[0])} if fields.get("model") is True else {})
    with pytest.raises(UserError, match=message):
        recommend.run(configure(**fields), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_damaged_model_is_named_and_no_other_file_is_overwritten(finished, tmp_path):
    (path := tmp_path / "model").write_bytes((finished[0] / "model.jaxtutor").read_bytes()[:900])
    with pytest.raises(UserError, match="damaged"):
        advice.load(path)
    path.write_text("notes")
    with pytest.raises(UserError, match="not a saved model"):
        advice.save(path, advice.load(finished[0]))
    assert path.read_text() == "notes"


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_every_method_recommends_the_same_once_saved(name, tmp_path):
    config = configure(methods=(name,), targets=("add",))
    first = recommend.run(config, tmp_path)["recommendations"]
    again = recommend.run(dataclasses.replace(config, model=str(tmp_path)))["recommendations"]
    pd.testing.assert_frame_equal(first, again)
    assert len(first) == 120 and not first.duplicated(["student", "exercise"]).any()
