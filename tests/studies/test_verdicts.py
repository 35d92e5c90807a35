import pandas as pd
import pytest

from jaxtutor.studies.screen import verdicts
from jaxtutor.studies.screen.agreement import agreement
from jaxtutor.studies.screen.config import Marks

PAIR = "new", "base"


def study(*effects, published=False, **changes):
    """Tables in which every check passes, but for `changes` to each table's first row."""

    def table(names=("new",), **columns):
        where = [
            {"dataset": f"d{i}", "policy": name} for i in range(len(effects)) for name in names
        ]
        return pd.DataFrame(where).assign(synthetic=False, **columns)

    tables = {
        "correlations": table(correlation=0.1, passed=True),
        "overlap": table(PAIR[::-1], support=5.0, rare=0.0, unseen=0.0, passed=True),
        "pairwise": table(other="base", agreement=0.2, passed=True),
        "transformers": table(PAIR, converged=True, responds=True),
        "values": table(PAIR, estimator="fqe", status="ok"),
        "differences": table(
            baseline="base", value=effects, error=1.0, df=19, detectable=3.0, tested=True
        ).assign(
            estimator="fqe", status="ok", low=lambda t: t.value - 2, high=lambda t: t.value + 2
        ),
    }
    for name, cells in changes.items():
        for column, value in cells.items():
            tables[name].loc[0, column] = value
    return tables | {"differences": verdicts.adjust(tables["differences"], published)}


@pytest.mark.parametrize(
    ("tables", "verdict", "reason"),
    [
        (study(5, 4), "supported", "diagnostics 1 to 4"),
        (study(5), "provisional", "second data set"),
        (study(-5, -4), "worse", "fewer"),
        (study(5, 1), "inconclusive", "not significant"),
        (study(2.2), "provisional", "+2.20"),
        (study(2.2, 2.2), "inconclusive", "not significant"),  # each would pass without Holm
        (study(2.2, 2.2, published=True), "supported", "+2.20"),
        (study(5, -4), "rejected", "Diagnostic 4"),
        (study(5, 4, correlations={"passed": False}), "rejected", "Diagnostic 1"),
        (study(5, 4, overlap={"passed": False}), "rejected", "the baseline chooses"),
        (study(5, 4, pairwise={"passed": False}), "rejected", "Diagnostic 3"),
        (
            study(5, pairwise={"passed": False}, transformers={"responds": False}),
            "rejected",
            "more training",
        ),
        (study(5, 4, values={"status": "unreliable: x"}), "inconclusive", "unreliable"),
        (study(5, -4, values={"status": "unreliable: x"}), "inconclusive", "unreliable"),
        (
            study(5, 4, pairwise={"passed": False}, transformers={"converged": False}),
            "inconclusive",
            "not converged",
        ),
    ],
)
def test_verdict(tables, verdict, reason):
    (row,) = verdicts.judge(tables, [PAIR]).itertuples()
    assert row.verdict == verdict
    assert reason in row.reason


def test_a_verdict_on_transfer_says_so_and_does_not_rest_on_fqe():
    tables = study(5, 4, values={"status": "unreliable: x"})
    (row,) = verdicts.judge(tables, [PAIR], "transfer", {"new": "But."}).itertuples()
    assert row.reason.endswith("1 to 4. But.")
    assert (row.outcome, row.verdict) == ("transfer", "supported") and "simulated" in row.reason


@pytest.mark.parametrize(("effects", "passed"), [((5, 4), True), ((5, -4), False), ((5, 0), pd.NA)])
def test_diagnostic_4_passes_fails_or_cannot_tell(effects, passed):
    table = verdicts.diagnose(study(*effects), [PAIR], Marks())
    assert table.diagnostic.nunique() == 4
    assert table.passed.tolist()[-1] is passed


@pytest.mark.parametrize(
    ("value", "status", "verdict"),
    [(-3, "ok", "inconclusive"), (-1, "ok", "provisional"), (-3, "unreliable: x", "provisional")],
)
def test_only_a_trusted_and_significant_contradiction_stops_a_verdict(value, status, verdict):
    tables = study(5)
    other = {"value": value, "low": value - 2, "high": value + 2, "status": status}
    second = tables["differences"].assign(estimator="wdr", tested=False, **other)
    tables["differences"] = pd.concat([tables["differences"], second], ignore_index=True)
    (row,) = verdicts.judge(tables, [PAIR]).itertuples()
    assert row.verdict == verdict
    assert ("disagree" in row.reason) == (verdict == "inconclusive")


def test_agreement_names_values_that_lie_apart_and_compares_dualdice_by_rank_alone():
    found = {"fqe": [1, 2, 3], "wis": [1, 2, 9], "dualdice": [30, 20, 10]}
    values = pd.DataFrame(found, ["a", "b", "c"]).reset_index(names="policy")
    values = values.melt("policy", var_name="estimator").eval("low = value - 1\nhigh = value + 1")
    table = agreement(values.assign(status="ok"), study(5)["differences"]).set_index("estimator")
    assert table.apart.to_dict() == {"wis": "c", "dualdice": "", "wdr": ""}
    assert table.rank_correlation.dropna().to_dict() == {"wis": 1, "dualdice": -1}
