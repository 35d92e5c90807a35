import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxtutor import settings
from jaxtutor.base import rate
from jaxtutor.benchmark.cases import Cases
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Ranker, Ranking
from jaxtutor.studies import benchmark
from jaxtutor.studies.benchmark import arena, cells
from jaxtutor.testing import awkward_log
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.tally import Tally

LOG = dataclasses.replace(awkward_log(), name="a_b&<i>")


class Easiest(Ranker):
    sign: float = rate(1.0, low=-1)

    def fit(self, key, problem):
        return (-self.sign * problem.context.curriculum.difficulty, np.zeros(0)), {
            "loss": np.arange(3.0)
        }

    def rank(self, key, params, context, history, allowed):
        ranking = Ranking.top(params[0], allowed, context.length)
        return ranking.replace(reasons={"easiness": ranking.scores})


class Broken(Ranker):
    def rank(self, key, params, context, history, allowed):
        raise KeyError("no such thing")


def configure(*changes, log=LOG, **fields):
    """A counting tracer stands in for the DKT, since it compiles at once."""
    fields = {"methods": ("dktrec",), "own": {"easiest": Easiest()}, "length": 4} | fields
    models = {"dkt": Tally(Training(epochs=2, length=8))}
    return benchmark.Config.of("quick", *changes, dataset=(log,), models=models, **fields)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("benchmark")
    return out, benchmark.run(
        configure(seeds=2, own={"easiest": Easiest(), "broken": Broken()}), out
    )


def test_a_failing_method_loses_no_other_and_every_table_has_the_references(finished):
    scores = finished[1]["scores"].query("task == 'tga'").set_index("method")
    assert list(scores.index) == [
        "random",
        "weakest",
        "strongest",
        "lookahead",
        "dktrec",
        "easiest",
        "broken",
    ]
    assert "no such thing" in scores.status.broken and np.isnan(scores.value.broken)
    assert scores.drop("broken").status.eq("ok").all()
    assert scores.kind.lookahead == "privileged" and scores.seed_sd.random > 0
    assert finished[1]["average"].set_index("method").value.isna().tolist() == [False] * 6 + [True]


def test_intervals_are_over_students_and_gains_are_paired(finished):
    tables = finished[1]
    gains = tables["students"].pivot(index="student", columns=["task", "method"], values="gain")
    row = tables["scores"].set_index(["task", "method"]).loc["tga", "easiest"]
    test = stats.ttest_rel(gains.tga.easiest, gains.tga.random)
    np.testing.assert_allclose([row.gain_low, row.gain_high], test.confidence_interval(), atol=1e-6)
    assert row.value == pytest.approx(gains.tga.easiest.mean(), abs=1e-6)
    average = tables["average"].set_index("method").value.easiest
    assert average == pytest.approx((row.value + gains.gpp.easiest.mean()) / 2, abs=1e-6)


def test_files_keep_text_as_text(finished):
    out, tables = finished
    assert r"a\_b\&<i> (synthetic) TGA" in (out / "table1.tex").read_text()
    assert r"a\_b\&\<i\> (synthetic) TGA" in (out / "table1.md").read_text()
    assert "<i>" not in (out / "report.html").read_text("utf-8")
    assert {"dataset", "method", "train_s", "infer_s", "peak_mb"} < set(
        pd.read_csv(out / "cost.csv")
    )
    assert set(tables["explanations"].term) == {"easiness"}
    assert "lookahead (privileged)" in benchmark.summary(tables)


def test_a_finished_cell_is_never_recomputed_and_a_seed_ignores_its_neighbours(
    finished, monkeypatch
):
    out, tables = finished
    monkeypatch.setattr(cells, "sweep", None)
    monkeypatch.setattr(arena, "train_ensemble", None)
    halves = [benchmark.run(configure(seed=seed), out)["scores"] for seed in (0, 1)]
    both = tables["scores"].query("method != 'broken'")
    np.testing.assert_allclose((halves[0].value + halves[1].value) / 2, both.value, atol=1e-6)
    # Another setting of one method is another cell.
    changed = benchmark.run(configure("easiest.sign=-1"), out)["scores"]
    assert set(changed.method[changed.status != "ok"]) == {"easiest"}


def test_what_a_test_student_does_after_the_cut_changes_no_recommendation(finished):
    """The answers and exercises change, and the concepts are reordered within the targets' part."""
    cases, rng = Cases.of(LOG, LOG.split().test, configure().cut), np.random.default_rng(0)
    exercise, sets, correct = LOG.exercise.copy(), LOG.concept_set.copy(), LOG.correct.copy()
    for student, cut in zip(cases.student, cases.cut, strict=True):
        begin, end = LOG.offsets[student] + cut, LOG.offsets[student + 1]
        tail = end - round(0.2 * LOG.lengths[student])
        correct[begin:end] ^= True
        exercise[begin:end] = rng.integers(24, size=end - begin)
        sets[begin:tail], sets[tail:end] = 0, rng.permutation(sets[tail:end])
    log = dataclasses.replace(LOG, exercise=exercise, concept_set=sets, correct=correct)
    paths = benchmark.run(configure(log=log))["paths"]
    pd.testing.assert_frame_equal(paths, finished[1]["paths"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"methods": ("kcpr",)}, "Did you mean kcper"),
        ({"conditions": ("noisy",)}, "no condition"),
        ({"own": {"random": Easiest()}}, "is taken"),
        ({"own": {"mine": Easiest}}, "instance"),
        ({"weights": "missing.csv"}, "missing.csv"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(fields, message, tmp_path):
    with pytest.raises((UserError, OSError), match=message):
        benchmark.run(configure(**fields), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_published_protocol_changes_definitions_only():
    default, published = (
        settings.flatten(benchmark.Config.of(protocol=p)) for p in ("default", "published")
    )
    changed = {name: value for name, value in published.items() if default[name] != value}
    assert changed == {
        "protocol": "published",
        "rules.response": "thresholded",
        "rules.metric": "count",
        "cut.max_answers": 200,
    }
