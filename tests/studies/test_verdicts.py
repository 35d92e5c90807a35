import pandas as pd
import pytest

from jaxtutor.studies.screen import verdicts
from jaxtutor.studies.screen.config import Marks

PAIR = "new", "base"


def study(*effects, **changes):
    """Tables in which every check passes, but for `changes` to each table's first row."""

    def table(names=("new",), **columns):
        where = [
            {"dataset": f"d{i}", "policy": name} for i in range(len(effects)) for name in names
        ]
        return pd.DataFrame(where).assign(synthetic=False, **columns)

    tables = {
        "sample": table(),
        "correlations": table(correlation=0.1, passed=True),
        "overlap": table(PAIR[::-1], support=5.0, unseen=0.0, passed=True),
        "pairwise": table(other="base", agreement=0.2, passed=True),
        "transformers": table(PAIR, converged=True),
        "values": table(PAIR, estimator="fqe", status="ok"),
        "differences": table(
            baseline="base", value=effects, error=1.0, df=19, detectable=3.0, tested=True
        ),
    }
    for name, cells in changes.items():
        for column, value in cells.items():
            tables[name].loc[0, column] = value
    return tables | {"differences": verdicts.adjust(tables["differences"])}


@pytest.mark.parametrize(
    ("tables", "verdict", "reason"),
    [
        (study(5, 4), "supported", "all four"),
        (study(5), "provisional", "second data set"),
        (study(-5, -4), "worse", "fewer"),
        (study(5, 1), "inconclusive", "not significant"),
        (study(2.2), "provisional", "+2.20"),
        (study(2.2, 2.2), "inconclusive", "not significant"),  # each would pass without Holm
        (study(5, -4), "rejected", "Diagnostic 4"),
        (study(5, 4, correlations={"passed": False}), "rejected", "Diagnostic 1"),
        (study(5, 4, overlap={"passed": False}), "rejected", "the baseline chooses"),
        (study(5, 4, pairwise={"passed": False}), "rejected", "Diagnostic 3"),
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


@pytest.mark.parametrize(("effects", "passed"), [((5, 4), True), ((5, -4), False), ((5, 0), pd.NA)])
def test_diagnostic_4_passes_fails_or_cannot_tell(effects, passed):
    table = verdicts.diagnose(study(*effects), [PAIR], Marks())
    assert table.diagnostic.nunique() == 4
    assert table.passed.tolist()[-1] is passed
