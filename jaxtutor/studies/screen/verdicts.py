"""From the tables of all data sets to diagnostic 4, and a verdict and reason for each pair."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor.kernels.diagnostics import cross_dataset
from jaxtutor.ope.health import OK
from jaxtutor.results import Tables
from jaxtutor.stats.intervals import ALPHA, Interval, holm_levels
from jaxtutor.studies.screen.agreement import reversals
from jaxtutor.studies.screen.checks import (
    CORRELATION,
    OVERLAP,
    PAIRWISE,
    REPLICATION,
    overlap_checks,
)
from jaxtutor.studies.screen.config import Marks
from jaxtutor.studies.screen.evidence import TEACHER, Pair

# For each outcome: better, worse, and the decimal places of a difference.
_WORDS = {
    "correctness": ("It earns more right answers", "It earns fewer right answers", 2),
    "transfer": ("It gives more simulated transfer", "It gives less simulated transfer", 4),
}


def adjust(differences: pd.DataFrame, published: bool = False) -> pd.DataFrame:
    """Adds `test_low` and `test_high`, the bounds that decide, to the tested differences.

    These form one family for Holm's method. The published protocol makes no correction.
    """
    tested = differences[differences.tested]
    found = [Interval(*row) for row in zip(tested.value, tested.error, tested.df, strict=True)]
    levels = holm_levels(np.array([interval.p_value for interval in found]))
    bounds = [
        interval.bounds(ALPHA if published else level)
        for interval, level in zip(found, levels, strict=True)
    ]
    columns = ["test_low", "test_high"]
    return differences.join(pd.DataFrame(bounds, tested.index, columns, dtype=float))


def diagnose(
    tables: Tables, pairs: Sequence[Pair], marks: Marks, published: bool = False
) -> pd.DataFrame:
    """One row for each check that was made. `passed` is empty where diagnostic 4 cannot tell."""
    rows = [
        _check(r, CORRELATION, r.policy, "correlation", r.correlation, marks.correlation, r.passed)
        for r in tables["correlations"].itertuples()
    ]
    for r in tables["overlap"].itertuples():
        rows += [
            _check(r, OVERLAP, r.policy, name, getattr(r, name), getattr(marks, name), passed)
            for name, passed in overlap_checks(r, marks, published).items()
        ]
    for pair in pairs:
        subject = " vs ".join(pair)
        rows += [
            _check(r, PAIRWISE, subject, "agreement", r.agreement, marks.agreement, r.passed)
            for r in _similar(tables, pair).itertuples()
        ]
        if len(found := _tested(tables, pair)) > 1:
            sign, flipped = _replication(found)
            signs = (found.test_low > 0).sum(), (found.test_high < 0).sum()
            passed = False if flipped else (True if sign else None)
            result = max(signs) / len(found), 1.0, passed, "share_with_one_sign"
            rows.append(("all", REPLICATION, subject, *result, found.synthetic.any()))
    columns = [
        "dataset",
        "diagnostic",
        "subject",
        "value",
        "threshold",
        "passed",
        "measure",
        "synthetic",
    ]
    table = pd.DataFrame(rows, columns=columns).astype({"passed": "boolean"})
    return table.sort_values("diagnostic", kind="stable", ignore_index=True)


def judge(
    tables: Tables,
    pairs: Sequence[Pair],
    outcome: str = "correctness",
    caveats: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The verdict on each pair. `tables` holds the adjusted differences.

    `caveats` end the reasons of those policies.
    """
    synthetic = bool(tables["values"].synthetic.any())
    rows = [(*pair, outcome, *_verdict(tables, pair, outcome), synthetic) for pair in pairs]
    columns = ["policy", "baseline", "outcome", "verdict", "reason", "synthetic"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(
        reason=(
            table.reason + " " + [(caveats or {}).get(name, "") for name in table.policy]
        ).str.strip()
    )


def _verdict(tables: Tables, pair: Pair, outcome: str) -> tuple[str, str]:
    if failures := list(_failures(tables, pair)):
        return "rejected", " ".join(failures)
    found = _tested(tables, pair)
    if doubts := list(_doubts(tables, pair, outcome)):
        return "inconclusive", " ".join(doubts)
    (sign, flipped), (more, less, places) = _replication(found), _WORDS[outcome]
    evidence = "; ".join(
        f"{r.value:+.{places}f} ({r.test_low:+.{places}f} to {r.test_high:+.{places}f}) "
        f"on {r.dataset}"
        for r in found.itertuples()
    )
    if flipped:
        return (
            "rejected",
            f"Diagnostic 4: the difference changes sign between data sets: {evidence}.",
        )
    if sign < 0:
        return "worse", f"{less}: {evidence}."
    if sign > 0:
        than = " than a model of the log's teacher" if pair[1] == TEACHER else ""
        gain = f"{more}{than}: {evidence}."
        first = 1 if pair[0] in {*tables["correlations"].policy} else 2
        unchecked = "" if first == 1 else " Diagnostic 1 does not apply."
        if len(found) > 1:
            return "supported", f"{gain} It passes diagnostics {first} to 4.{unchecked}"
        lacking = "The fourth needs a second data set."
        return "provisional", f"{gain} It passes diagnostics {first} to 3. {lacking}{unchecked}"
    return "inconclusive", (
        f"The difference is not significant on every data set: {evidence}. "
        f"Effects below about {found.detectable.max():.{places}f} may go unseen."
    )


def _doubts(tables: Tables, pair: Pair, outcome: str) -> Iterator[str]:
    for dataset in _lacking(tables, pair, "converged"):
        remedy = "raise dt.epochs or trajectories"
        yield f"On {dataset}, a transformer of the pair has not converged; {remedy}."
    if outcome != "correctness":
        return
    for r in _about(tables["values"], pair).itertuples():
        if r.estimator == "fqe" and r.status != OK:
            yield f"On {r.dataset}, the value of {r.policy} is {r.status}."
    for r in reversals(_between(tables, pair), ["dataset"]).itertuples():
        found = f"{r.estimator} finds {r.value:+.2f} where FQE finds {r.value_fqe:+.2f}"
        yield f"On {r.dataset}, the estimators disagree: {found}."


def _failures(tables: Tables, pair: Pair) -> Iterator[str]:
    failed = {name: tables[name][~tables[name].passed] for name in ("correlations", "overlap")}
    if len(rows := failed["correlations"][failed["correlations"].policy == pair[0]]):
        found = _listed(
            rows,
            lambda r: "a constant return" if np.isnan(r.correlation) else f"{r.correlation:+.3f}",
        )
        yield f"Diagnostic 1: its return adds nothing to imm's (correlation: {found})."
    # A baseline is judged only where there is a policy to compare it with.
    rows = _about(failed["overlap"], pair)
    if len(rows := rows[rows.dataset.isin(_tested(tables, pair).dataset)]):
        names = dict(zip(pair, ("it", "the baseline"), strict=True))
        who = " or ".join(word for name, word in names.items() if name in {*rows.policy})
        worst = rows.groupby("dataset", sort=False).agg(
            {"support": "min", "rare": "max", "unseen": "max"}
        )
        found = _listed(
            worst.reset_index(),
            lambda r: f"support {r.support:.2g}, {r.rare:.0%} rare, {r.unseen:.0%} unseen",
        )
        yield f"Diagnostic 2: the log rarely shows what {who} chooses (at worst {found})."
    rows = _similar(tables, pair)
    # An undertrained transformer copies the behaviour policy, which only looks like a collapse.
    if len(rows := rows[~rows.passed & ~rows.dataset.isin(_lacking(tables, pair, "converged"))]):
        found = _listed(rows, lambda r: f"{r.agreement:.1%}")
        yield f"Diagnostic 3: the two are one policy (same choice: {found})."
        if rows.dataset.isin(_lacking(tables, pair, "responds")).any():
            yield "One hardly follows its requested return, so more training may part them."


def _listed(rows: pd.DataFrame, describe: Any) -> str:
    return "; ".join(f"{describe(r)} on {r.dataset}" for r in rows.itertuples())


def _check(row: Any, diagnostic: str, subject: str, measure: str, *result: Any) -> tuple:
    return row.dataset, diagnostic, subject, *result, measure, row.synthetic


def _about(table: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    return table[table.policy.isin(pair)]


def _similar(tables: Tables, pair: Pair) -> pd.DataFrame:
    rows = _about(tables["pairwise"], pair)
    return rows[rows.other.isin(pair)]


def _lacking(tables: Tables, pair: Pair, quality: str) -> list[str]:
    """The data sets on which a transformer of the pair has not `converged`, or never `responds`."""
    if "transformers" not in tables:
        return []
    rows = _about(tables["transformers"], pair)
    return list(rows.dataset[~rows[quality]].unique())


def _between(tables: Tables, pair: Pair) -> pd.DataFrame:
    rows = tables["differences"]
    return rows[(rows.policy == pair[0]) & (rows.baseline == pair[1])]


def _tested(tables: Tables, pair: Pair) -> pd.DataFrame:
    rows = _between(tables, pair)
    return rows[rows.tested]


def _replication(found: pd.DataFrame) -> tuple[int, bool]:
    sign, flipped = cross_dataset(found.test_low.to_numpy(), found.test_high.to_numpy())
    return int(sign), bool(flipped)
