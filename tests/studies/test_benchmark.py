import dataclasses

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxtutor import settings
from jaxtutor.base import Interactions, rate
from jaxtutor.benchmark.cases import Cases
from jaxtutor.cohorts import COHORTS
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Ranker, Ranking
from jaxtutor.studies import benchmark
from jaxtutor.studies.benchmark import arena, cells, spaces, study
from jaxtutor.studies.benchmark import tables as tabulate
from jaxtutor.studies.benchmark.config import Evaluator
from jaxtutor.studies.methods import fit, models, search
from jaxtutor.testing import awkward_log
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.registry import TRACERS
from jaxtutor.tracers.tally import Tally

LOG = dataclasses.replace(awkward_log(), name="a_b&<i>")


class Easiest(Ranker):
    SPACE = {"sign": (-1, -2, -3), "dkt.training.optimizer.learning_rate": (0.01,)}

    sign: float = rate(1.0, low=-3)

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
    """A counting tracer stands in for the others, since it compiles at once."""
    fields = {"methods": ("dktrec",), "own": {"easiest": Easiest()}, "length": 4} | fields
    models = dict.fromkeys(("dkt", "dimkt"), Tally(Training(epochs=2, length=8)))
    return benchmark.Config.of("quick", *changes, dataset=(log,), models=models, **fields)


@pytest.fixture
def no_page(monkeypatch):
    monkeypatch.setattr(study.report, "render", lambda *_: None)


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


def test_the_average_has_the_interval_of_each_students_mean_of_both_tasks():
    gains = np.random.default_rng(0).normal(size=(2, 2, 9))
    cells = pd.MultiIndex.from_product(
        [["random", "other"], ["tga", "gpp"], range(9)], names=["method", "task", "student"]
    )
    students = (
        pd.DataFrame({"gain": gains.ravel()}, cells)
        .reset_index()
        .assign(dataset="d", condition="clean")
    )
    scores = students.query("student == 0").assign(value=0.0, synthetic=True, protocol="default")
    row = tabulate.average(scores, students).iloc[1]
    expected = stats.ttest_rel(gains[1].mean(0), gains[0].mean(0)).confidence_interval()
    np.testing.assert_allclose([row.gain_low, row.gain_high], expected)


def test_files_keep_text_as_text(finished):
    out, tables = finished
    assert r"a\_b\&\textless{}i\textgreater{} (synthetic) TGA" in (out / "table1.tex").read_text()
    assert r"a\_b\&\<i\> (synthetic) TGA" in (out / "table1.md").read_text()
    assert "<i>" not in (out / "report.html").read_text("utf-8")
    assert {"dataset", "method", "train_s", "infer_s", "peak_mb"} < set(
        pd.read_csv(out / "cost.csv")
    )
    assert set(tables["explanations"].term) == {"easiness"}
    assert "lookahead (privileged)" in benchmark.summary(tables)


@pytest.mark.usefixtures("no_page")
def test_a_finished_cell_is_never_recomputed_and_a_seed_ignores_its_neighbours(
    finished, monkeypatch
):
    out, tables = finished
    monkeypatch.setattr(cells, "sweep", None)
    monkeypatch.setattr(fit, "sweep", None)
    monkeypatch.setattr(models, "train_ensemble", None)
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
    paths = benchmark.run(configure(log=log, second_opinion=False))["paths"]
    pd.testing.assert_frame_equal(paths, finished[1]["paths"])


def test_the_second_opinion_ranks_the_same_fitted_methods(finished):
    both, agreement = (
        finished[1][name].query("task == 'tga'") for name in ("second_opinion", "agreement")
    )
    assert "lookahead" not in set(both.method)
    scored = both.dropna(subset="value")
    assert (scored.value != scored.value_first).all()
    assert agreement.spearman.item() == pytest.approx(
        stats.spearmanr(scored.value, scored.value_first).statistic
    )
    assert both.carries_over.notna().equals(both.versus_random_first == "better")


def test_conditions_change_what_methods_see_and_never_the_evaluator(tmp_path):
    tables = benchmark.run(
        configure(conditions=("clean", "cold5", "noise20"), second_opinion=False), tmp_path
    )
    values = (
        tables["scores"]
        .query("task == 'gpp'")
        .pivot(index="method", columns="condition", values="value")
    )
    assert values.loc["random"].nunique() == 1 and values.loc["lookahead"].nunique() == 1
    assert values.loc["dktrec"].nunique() == 3
    assert values.cold5.easiest == values.clean.easiest
    assert "noisy labels" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.usefixtures("no_page")
def test_the_search_picks_on_validation_students_within_its_time_and_resumes(
    finished, tmp_path, monkeypatch
):
    tables = benchmark.run(configure(methods=(), search=20, second_opinion=False), tmp_path)
    trials, best = tables["search"], tables["search"].query("chosen")
    assert len(trials) == 4 and trials.settings[0] == "" and best.value.item() == trials.value.max()
    assert trials.value.nunique() == 2  # only the sign matters
    first = tables["paths"].query("method == 'easiest'").exercise.iloc[0]
    assert (
        first == finished[1]["paths"].query("method == 'easiest'").exercise.iloc[0]
    ) == best.trial.eq(0).item()
    untuned = benchmark.run(configure(methods=(), second_opinion=False), tmp_path)["scores"]
    pd.testing.assert_frame_equal(
        tables["scores"].query("method != 'easiest'"), untuned.query("method != 'easiest'")
    )

    monkeypatch.setattr(cells, "sweep", None)
    again = benchmark.run(configure(methods=(), search=20, second_opinion=False), tmp_path)
    pd.testing.assert_frame_equal(again["search"], trials)
    monkeypatch.undo()
    monkeypatch.setattr(study.report, "render", lambda *_: None)
    flipped = LOG.correct.copy()
    flipped[LOG.answers_of(LOG.split().test)] ^= True
    other = configure(
        log=dataclasses.replace(LOG, correct=flipped), methods=(), search=20, second_opinion=False
    )
    assert benchmark.run(other)["search"].value.equals(trials.value)
    hurried = benchmark.run(
        configure("search_minutes=0", methods=(), search=20, second_opinion=False), tmp_path
    )
    assert hurried["search"].status.tolist() == ["ok", *["out of time"] * 3]


class Unmet(Ranker):
    order: np.ndarray = dataclasses.field(default_factory=lambda: np.arange(24.0))

    def rank(self, key, params, context, history, allowed):
        return Ranking.top(self.order, True, context.length)


def test_own_weights_add_a_task_and_a_path_outside_the_bank_fails(tmp_path):
    (tmp_path / "w.csv").write_text("concept,weight\n1,2\n")
    config = configure(
        methods=(), own={"unmet": Unmet()}, weights=str(tmp_path / "w.csv"), second_opinion=False
    )
    tables = benchmark.run(config)
    custom = tables["scores"].query("task == 'custom'").set_index("method")
    assert custom.value.notna().sum() == 4 and "no training student met" in custom.status.unmet
    with pytest.raises(UserError, match="unmet failed"):
        benchmark.raise_failures(tables)


@pytest.mark.slow
@pytest.mark.parametrize("model", TRACERS)
def test_any_tracer_can_be_the_evaluator(model):
    changes = f"evaluator.model={model}", "evaluator.members=2", "second_opinion=false"
    config = benchmark.Config.of("quick", *changes, dataset=(LOG,), methods=(), length=2)
    assert benchmark.run(config)["scores"].query("task == 'tga'").value.notna().all()


@pytest.mark.slow
def test_generated_students_are_also_scored_on_their_hidden_state(tmp_path):
    cohort = COHORTS["family_closing"].resized(60)
    log, students = cohort.generate(), cohort.students()
    config = configure(
        "second_opinion=false", "draws=1", "oracle.candidates=8", log=log, methods=()
    )
    tables = benchmark.run(config, tmp_path)
    true = tables["true_gain"].query("task == 'tga'").set_index("method")
    assert true.value.idxmax() == "oracle" and "lookahead" not in true.index
    assert true.share_of_oracle[["random", "oracle"]].tolist() == [0, 1]
    np.testing.assert_allclose(
        true.lead.fillna(0), true.value - true.value[true.best.iloc[0]], atol=1e-6
    )
    both = true.dropna(subset="value_simulated")
    expected = stats.spearmanr(both.value, both.value_simulated).statistic
    assert tables["true_agreement"].spearman[0] == pytest.approx(expected)
    assert "True gain" in (tmp_path / "report.html").read_text() and "oracle" in benchmark.summary(
        tables
    )

    # This law ignores the answers, so a fixed list's gain can be worked out from the log alone.
    cases = Cases.of(log, log.split().test, config.cut)
    path = tables["paths"].query("method == 'easiest' and task == 'tga'").exercise[:4].astype(int)
    reset, gains = jax.jit(students.reset), []
    for student, cut, targets in zip(cases.student, cases.cut, cases.targets, strict=True):
        past, key = log.concept_set[log.offsets[student] :][:cut], cohort.student_keys([student])[0]
        before, after = (reset(key, padded(x))[1].mastery for x in (past, [*past, *path // 6]))
        gains.append((after - before)[targets].mean())
    assert true.value["easiest"] == pytest.approx(np.mean(gains), abs=1e-5)


def padded(concepts):
    concepts = np.pad(concepts, (0, 600 - len(concepts)), constant_values=-1)
    return Interactions.single(concepts, concepts > 0).replace(mask=concepts >= 0)


def test_every_space_names_real_settings():
    config = benchmark.Config()
    for name in spaces.SPACES:
        assert (
            len(search.draw_trials(dataclasses.replace(config, search=3), name, spaces.SPACES)) == 3
        )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"methods": ("kcpr",)}, "Did you mean kcper"),
        ({"conditions": ("noisy",)}, "no condition"),
        ({"own": {"random": Easiest()}}, "is taken"),
        ({"own": {"mine": Easiest}}, "instance"),
        ({"second": Evaluator("dkt")}, "second opinion must not"),
        ({"weights": "missing.csv"}, "missing.csv"),
        ({"log": dataclasses.replace(LOG, concept_set=0 * LOG.concept_set)}, "one concept"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(fields, message, tmp_path):
    with pytest.raises((UserError, OSError), match=message):
        benchmark.run(configure(**fields), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_weights_on_a_concept_that_no_training_student_met_are_named(tmp_path, capsys):
    path, (met, unmet) = tmp_path / "w.csv", LOG.concept_ids[[0, 6]]
    path.write_text(f"concept,weight\n{unmet},2\n")
    with pytest.raises(UserError, match=f"met {unmet}, so no weight is left"):
        benchmark.run(configure(weights=str(path)))
    path.write_text(f"concept,weight\n{unmet},2\n{met},2\n")
    assert arena.custom_weights(LOG, configure(weights=str(path)))[0] == 0.5
    assert f"met {unmet}. The task counts only" in capsys.readouterr().err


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
