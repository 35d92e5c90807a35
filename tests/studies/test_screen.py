import dataclasses
import json
import shutil

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxtutor.checkpoint import Store
from jaxtutor.cohorts import COHORTS, Cohort
from jaxtutor.data.export import write_xes3g5m
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError
from jaxtutor.kernels.moves import Move
from jaxtutor.ope.panel import ESTIMATORS
from jaxtutor.report import style
from jaxtutor.studies import screen
from jaxtutor.studies.screen.config import REWARDS, Variant
from jaxtutor.studies.screen.setting import Setting
from jaxtutor.studies.screen.training import Trajectories
from launch import frame
from launch.screen_paper import findings, fqe_figure, isolation, seeds
from tests.report import browser

TINY = (
    *("members=2", "dkt.hidden=8", "dkt.embedding=4", "dkt.training.epochs=2", "teacher.epochs=2"),
    *("horizon=6", "trajectories=300", "dt.width=8", "dt.layers=1", "dt.epochs=1"),
    *("fqe.width=8", "fqe.backups=20", "replicates=3", "windows=200", "rewards=pf_diff_1,pfl_gain"),
    *("cloning.epochs=1", "cloning.updates=5", "cql.updates=1", "dualdice.width=4"),
)
HOSTILE = "=<b>$x$ 学生"


def config(*changes, **fields):
    return screen.Config.of(
        "quick", *TINY, *changes, **{"source": Source(sample_students=150)} | fields
    )


def stages(folder):
    return {path.name for path in (folder / "stages").iterdir()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name], obj=name)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    return folder, screen.run(config(), folder)


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "copy")


def test_it_writes_the_promised_files(finished):
    folder, tables = finished
    promised = {
        "values": "dataset policy estimator value low high status",
        "diagnostics": "dataset diagnostic subject value threshold passed",
        "verdicts": "policy baseline outcome verdict reason",
    }
    for name, columns in promised.items():
        assert list(pd.read_csv(folder / f"{name}.csv"))[: len(columns.split())] == columns.split()
    assert tables["diagnostics"].diagnostic.nunique() == 4
    assert {"logged", "teacher", "uniform", "greedy", "bc", "bc_top10", "cql"} < {
        *tables["values"].policy
    }
    assert {*tables["values"].estimator} == {"observed", "simulator", "truth", *ESTIMATORS}
    assert all(table.synthetic.all() for table in tables.values())
    record = json.loads((folder / "config.json").read_text())
    assert record["settings"]["horizon"] == 6 and record["data"]["demo_a"]["hash"]
    page = (folder / "report.html").read_text()
    assert page.index("Rejected") < page.index("Diagnostic 1: is") < page.index("<img")
    assert "demo_a (synthetic)" in page and 'src="http' not in page


def test_a_collapsed_reward_is_rejected_without_training(finished):
    # With p* = 1, PF-DIFF is the correctness reward less a constant.
    _, tables = finished
    collapsed = "policy == 'dt_pf_diff_1_lambda1'"
    np.testing.assert_allclose(tables["correlations"].query(collapsed).correlation, 1, atol=1e-4)
    assert tables["verdicts"].query(collapsed).reason.str.startswith("Diagnostic 1").all()
    assert tables["transformers"].query(collapsed).empty
    assert tables["values"].query(collapsed).value.isna().all()


def test_it_trains_a_rejected_reward_when_told_and_finds_one_policy(copy):
    before = stages(copy)
    tables = screen.run(config("train_rejected=true"), copy)
    assert sorted(name.split("-")[0] for name in stages(copy) - before) == sorted(
        2 * ["dt", "estimates", "rollouts"]
    )
    twins = tables["pairwise"].query(
        "policy == 'dt_pf_diff_1_lambda1' and other == 'dt_imm_lambda1'"
    )
    assert len(twins) == 2 and not twins.passed.any()


def test_a_stage_that_two_rewards_share_is_saved_once(tmp_path):
    for _ in range(2):
        Store(tmp_path).save("same", {"x": np.ones(2)})
    assert stages(tmp_path) == {"same"}


def test_logged_probabilities_are_used_only_if_they_are_those_of_concepts(finished):
    assert (finished[1]["sample"].propensities == "logged").all()
    log = COHORTS["demo_a"].resized(150).generate()
    by_exercise = dataclasses.replace(log, action_prob=log.action_prob / 5)
    assert not Setting(by_exercise, config(), REWARDS, Store(None)).uses_given


def test_a_stopped_run_resumes_to_the_same_tables(finished, tmp_path, monkeypatch):
    save, saved = Store.save, []

    def stopping(self, name, arrays):
        saved.append(name)
        if len(saved) in (4, 9):
            raise KeyboardInterrupt
        return save(self, name, arrays)

    monkeypatch.setattr(Store, "save", stopping)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            screen.run(config(), tmp_path)
    assert_same(screen.run(config(), tmp_path), finished[1])
    assert len(saved) == len(stages(tmp_path)) + 2


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ("marks.support=0.1", set()),
        ("replicates=4", {"estimates"}),
        ("dt.percentile=50", {"estimates", "rollouts"}),
        ("dt.optimizer.learning_rate=0.01", {"dt", "estimates", "rollouts"}),
        ("top_share=0.5", {"dt", "estimates", "rollouts"}),
        ("cql.alpha=2", {"cql", "estimates", "rollouts"}),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(finished, copy, change, redone):
    before = stages(copy)
    screen.run(config(change), copy)
    assert {name.split("-")[0] for name in stages(copy) - before} == redone
    assert (copy / "earlier/1/values.csv").read_bytes() == (finished[0] / "values.csv").read_bytes()


@pytest.mark.slow
def test_the_report_fits_a_wide_and_a_narrow_browser(finished, tmp_path):
    browser.assert_fits((finished[0] / "report.html").read_text("utf-8"), tmp_path)


def test_more_seeds_keep_the_first_and_report_their_spread_apart(finished, copy):
    tables = screen.run(config(seeds=2), copy)
    first = tables["transformers"].query("seed == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(first, finished[1]["transformers"])
    trained = tables["values"].dropna(subset="value")
    assert (trained.seed_sd.notna() == trained.policy.str.match("dt_|bc|cql")).all()


def test_a_users_reward_is_screened_and_an_edit_is_noticed(copy):
    edited = {}

    def mine(p_tm1, a_tm1, p_t, neighbours):
        return edited["sign"] * p_tm1[a_tm1]

    def correlation(sign):
        edited["sign"] = sign
        own = config("penalties=0", dataset=("demo_a",))
        return screen.correlations(own, copy, {"mine": mine}).correlation.iloc[-1]

    assert (correlation(1), correlation(-1)) == pytest.approx((1, -1), abs=1e-4)
    with pytest.raises(UserError, match="one number"):
        screen.run(config(), rewards={"wide": lambda p, *_: jnp.sqrt(p)})


@pytest.mark.slow
def test_a_users_policy_gets_a_verdict_and_an_edit_is_noticed(copy):
    edited = {}

    def mine(seen):
        return edited["sharpness"] * seen.mastery

    def values(sharpness, *changes):
        edited["sharpness"] = sharpness
        own = config(*changes, dataset=("demo_a",))
        tables = screen.run(own, copy, policies={"mine": mine})
        assert tables["verdicts"].query("policy == 'mine'").baseline.iloc[-1] == "teacher"
        return tables["values"].set_index(["policy", "estimator"]).value

    flat, sharp = values(0.0), values(1e7, "baseline=teacher")
    pd.testing.assert_series_equal(flat["mine"], flat["uniform"], rtol=1e-3)
    assert sharp["mine", "simulator"] == pytest.approx(sharp["greedy", "simulator"], rel=1e-3)


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ({"teacher": lambda seen: seen.mastery}, "Rename"),
        ({"mine": lambda seen: seen.mastery[:3]}, "one logit for each of 20"),
        ({"mine": lambda seen: jnp.log(-seen.mastery)}, "not numbers"),
    ],
)
def test_a_faulty_policy_is_named(copy, policies, message):
    with pytest.raises(UserError, match=message):
        screen.run(config(), copy, policies=policies)


def test_every_estimate_that_misses_the_truth_is_flagged(finished):
    values = finished[1]["values"]
    fqe, truth = (
        values[values.estimator == x].set_index(["dataset", "policy"]) for x in ("fqe", "truth")
    )
    miss = (fqe.value / truth.value - 1).dropna()
    np.testing.assert_allclose(fqe.miss[miss.index], miss, atol=1e-6)
    assert (miss.abs() > 0.1).any() and (fqe.status[miss.index[miss.abs() > 0.1]] != "ok").all()
    collapsed = values.query("policy == 'greedy' and estimator in ('wis', 'wdr')")
    assert collapsed.value.isna().all() and collapsed.status.str.match("not estimable").all()


def test_an_estimator_that_fails_the_toy_is_not_trusted(copy):
    tables = screen.run(config("fqe.optimizer.learning_rate=0", dataset=("demo_a",)), copy)
    assert tables["toy"].set_index("estimator").ranked[["fqe", "wis"]].tolist() == [False, True]
    assert tables["values"].query("estimator == 'fqe' and status == 'ok'").empty
    assert tables["values"].status.str.contains("toy").any()


@pytest.mark.slow
def test_the_published_protocol_pools_and_uses_welch_on_refits(finished, copy):
    tables = screen.run(config("train_rejected=true", protocol="published"), copy)
    assert (tables["correlations"].correlation == tables["correlations"].pooled).all()
    assert not (tables["diagnostics"].measure == "unseen").any()
    refits = tables["replicates"].set_index(["dataset", "policy"]).sort_index().fqe
    for row in tables["differences"].query("tested and error > 0").itertuples():
        pair = (refits[row.dataset, name].astype(float) for name in (row.policy, row.baseline))
        bounds = stats.ttest_ind(*pair, equal_var=False).confidence_interval()
        assert (row.test_low, row.test_high) == pytest.approx(bounds)
    ours, theirs = (t["sample"].teacher_log_loss for t in (finished[1], tables))
    assert (ours != theirs).all() and (tables["sample"].propensities == "estimated").all()
    pd.testing.assert_series_equal(tables["metrics"].auc, finished[1]["metrics"].auc)
    assert all((table.protocol == "published").all() for table in tables.values())


@pytest.mark.slow
def test_the_papers_scripts_read_the_tables(finished, copy):
    tables = finished[1]
    found = findings.make(config(), copy)
    flips = found[found.finding.str.startswith("sign flip")]
    assert flips.figure.tolist() == tables["differences"].query("tested").value.tolist()
    t = tables["differences"].query("tested").eval("value / error")
    np.testing.assert_allclose(seeds.make(config(), copy).t_3_seeds, t, rtol=1e-3)
    table = fqe_figure.make(config(), copy)
    plotted = table.fqe
    np.testing.assert_allclose(
        plotted, tables["values"].query("estimator == 'fqe'").value.dropna(), 1e-5
    )
    with style.plotting():
        frame.show(copy, "default", "fqe_figure", table, [fqe_figure.plot(table)])
    assert "(synthetic)" in (copy / "paper/default/fqe_figure_1.svg").read_text()
    isolated = isolation.make(config(dataset=("demo_a",)), copy)
    assert isolated.penalty.tolist() == [1, 0.25, 1] and (isolated.pairs == 1).all()


def test_test_labels_move_nothing_that_is_fitted_and_names_stay_text(finished, tmp_path):
    log = COHORTS["demo_a"].resized(150).generate()
    flipped = log.correct.copy()
    flipped[log.answers_of(log.split().test)] ^= True
    changed = dataclasses.replace(log, name=HOSTILE, correct=flipped)
    tables = screen.run(config(dataset=(changed,)), tmp_path)
    for name, column in [
        ("epochs", "valid_loss"),
        ("correlations", "correlation"),
        ("transformers", "held_out_loss"),
    ]:
        original = finished[1][name].query("dataset == 'demo_a'")
        np.testing.assert_array_equal(tables[name][column], original[column])
    assert {*tables["values"].dataset} == {HOSTILE}
    assert {*pd.read_csv(tmp_path / "values.csv").dataset} == {f"'{HOSTILE}"}
    assert "<b>" not in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_four_prerequisites_and_a_recommender(copy):
    small = "transfer.growth.members=2", "transfer.growth.updates=30", "length=4", "shown=8"
    tables = screen.run(config(*screen.FAITHFUL, *small, methods=("dktrec",)), copy)
    assert (tables["verdicts"].outcome == "transfer").all()
    assert tables["verdicts"].query("policy == 'dktrec'").baseline.iloc[-1] == "teacher"
    assert (tables["overlap"].query("policy != 'uniform'").unseen < 0.05).all()
    tested = tables["differences"].query("tested")
    assert {*zip(tested.estimator, tested.outcome, strict=True)} == {("simulator", "transfer")}
    assert {*tables["transfer"].estimator} == {"simulator", "world_model", "truth"}
    assert tables["transfer"].value.notna().all() and len(tables["withheld"]) > 1
    assert "The transfer test" in (copy / "report.html").read_text()


def test_trajectories_keep_to_the_moves_and_gain_is_read_over_successors():
    log = COHORTS["demo_a"].resized(150).generate()
    held = config("neighbourhood=successors", "actions=hierarchical", "outcome=transfer")
    setting = Setting(log, held, held.reward_functions({}), Store(None))
    made = Trajectories(setting)._demonstrations(Variant("pfl_gain", 0))
    path = np.column_stack([made.before, made.action])
    assert {*made.moves[path[:, :-1], path[:, 1:]].ravel()} == {
        Move.STAY,
        Move.ADVANCE,
        Move.REVIEW,
    }
    assert not setting.withheld[made.action[~setting.withheld[made.before]]].any()
    np.testing.assert_array_equal(made.reward != 0, np.isin(made.action, log.prerequisites[:, 0]))


@pytest.mark.slow
def test_xes3g5m_runs_from_the_publishers_layout(tmp_path):
    write_xes3g5m(COHORTS["demo_a"].resized(150).generate(), tmp_path / "xes3g5m")
    source = Source(data_dir=str(tmp_path))
    tables = screen.run(config(dataset=("xes3g5m",), source=source))
    assert tables["sample"].neighbourhoods.item() == "hierarchy"
    assert len(tables["verdicts"]) == 2


@pytest.mark.parametrize(
    ("changes", "log", "message"),
    [
        (["horizon=900"], None, r"too few students .* --set horizon=\d+"),
        (["rewards=pfl_gian"], None, "Did you mean pfl_gain"),
        (["rewards=pf_diff_7"], None, "between 0 and 1"),
        (["rewards=imm"], None, "another name"),
        (["baseline=techer"], None, "Did you mean teacher"),
        (["protocol=published"], None, "with --protocol"),
        (["dt.heads=3"], None, "multiple"),
        (["members=1"], None, "cannot disagree"),
        (["outcome=transfers"], None, "Did you mean transfer"),
        (["outcome=transfer"], Cohort("flat", 200, 4000, 2, 2, seed=1), "no prerequisite"),
        ([], Cohort("one", 200, 4000, 1, 1), "one concept"),
        ([], Cohort("few", 10, 400, 4, 4), "more students"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, changes, log, message):
    fields = {"dataset": (log.generate(),)} if log else {}
    with pytest.raises(UserError, match=message):
        screen.run(config(*changes, **fields), tmp_path / "out")
    assert not (tmp_path / "out").exists()
