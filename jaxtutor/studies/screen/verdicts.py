"""From the tables of all data sets to diagnostic 4, and a verdict and reason for each pair."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor.kernels.diagnostics import cross_dataset
from jaxtutor.results import Tables
from jaxtutor.stats.intervals import Interval, holm_levels
from jaxtutor.studies.screen.checks import CORRELATION, OVERLAP, PAIRWISE, REPLICATION
from jaxtutor.studies.screen.config import Marks
from jaxtutor.studies.screen.values import OK

Pair = tuple[str, str]  # policy, baseline


def adjust(differences: pd.DataFrame) -> pd.DataFrame:
    """Adds `holm_low` and `holm_high` to the tested differences, which form one family."""
    tested = differences[differences.tested]
    found = [Interval(*row) for row in zip(tested.value, tested.error, tested.df, strict=True)]
    levels = holm_levels(np.array([interval.p_value for interval in found]))
    bounds = [interval.bounds(level) for interval, level in zip(found, levels, strict=True)]
    columns = ["holm_low", "holm_high"]
    return differences.join(pd.DataFrame(bounds, tested.index, columns, dtype=float))


def diagnose(tables: Tables, pairs: Sequence[Pair], marks: Marks) -> pd.DataFrame:
    """One row for each check that was made. `passed` is empty where diagnostic 4 cannot tell."""
    rows = [
        _check(r, CORRELATION, r.policy, "correlation", r.correlation, marks.correlation, r.passed)
        for r in tables["correlations"].itertuples()
    ]
    for r in tables["overlap"].itertuples():
        rows += [
            _check(
                r,
                OVERLAP,
                r.policy,
                "support",
                r.support,
                marks.support,
                r.support >= marks.support,
            ),
            _check(
                r, OVERLAP, r.policy, "unseen", r.unseen, marks.unseen, r.unseen <= marks.unseen
            ),
        ]
    for pair in pairs:
        subject = " vs ".join(pair)
        rows += [
            _check(r, PAIRWISE, subject, "agreement", r.agreement, marks.agreement, r.passed)
            for r in _similar(tables, pair).itertuples()
        ]
        if len(found := _tested(tables, pair)) > 1:
            sign, flipped = _replication(found)
            signs = (found.holm_low > 0).sum(), (found.holm_high < 0).sum()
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


def judge(tables: Tables, pairs: Sequence[Pair]) -> pd.DataFrame:
    """The verdict on each pair. `tables` holds the adjusted differences."""
    synthetic = bool(tables["sample"].synthetic.any())
    rows = [(*pair, "correctness", *_verdict(tables, pair), synthetic) for pair in pairs]
    columns = ["policy", "baseline", "outcome", "verdict", "reason", "synthetic"]
    return pd.DataFrame(rows, columns=columns)


def _verdict(tables: Tables, pair: Pair) -> tuple[str, str]:
    if failures := list(_failures(tables, pair)):
        return "rejected", " ".join(failures)
    found = _tested(tables, pair)
    doubts = [
        f"On {r.dataset}, the value of {r.policy} is {r.status}."
        for r in _about(tables["values"].query("estimator == 'fqe'"), pair).itertuples()
        if r.status != OK
    ] + [f"On {dataset}, {_UNDERTRAINED}" for dataset in _undertrained(tables, pair)]
    if doubts:
        return "inconclusive", " ".join(doubts)
    sign, flipped = _replication(found)
    evidence = "; ".join(
        f"{r.value:+.2f} ({r.holm_low:+.2f} to {r.holm_high:+.2f}) on {r.dataset}"
        for r in found.itertuples()
    )
    if flipped:
        return (
            "rejected",
            f"Diagnostic 4: the difference changes sign between data sets: {evidence}.",
        )
    if sign < 0:
        return "worse", f"It earns fewer right answers: {evidence}."
    if sign > 0 and len(found) > 1:
        return (
            "supported",
            f"It earns more right answers and passes all four diagnostics: {evidence}.",
        )
    if sign > 0:
        return "provisional", (
            f"It earns more right answers and passes three diagnostics: {evidence}. "
            "The fourth needs a second data set."
        )
    return "inconclusive", (
        f"The difference is not significant on every data set: {evidence}. "
        f"Effects below about {found.detectable.max():.2f} may go unseen."
    )


_UNDERTRAINED = "a transformer of the pair has not converged; raise dt.epochs or trajectories."


def _failures(tables: Tables, pair: Pair) -> Iterator[str]:
    failed = {name: tables[name][~tables[name].passed] for name in ("correlations", "overlap")}
    if len(rows := failed["correlations"][failed["correlations"].policy == pair[0]]):
        found = _listed(
            rows,
            lambda r: "a constant return" if np.isnan(r.correlation) else f"{r.correlation:+.3f}",
        )
        yield f"Diagnostic 1: its return adds nothing to the baseline's (correlation: {found})."
    # A baseline is judged only where there is a policy to compare it with.
    rows = _about(failed["overlap"], pair)
    if len(rows := rows[rows.dataset.isin(_tested(tables, pair).dataset)]):
        names = dict(zip(pair, ("it", "the baseline"), strict=True))
        who = " or ".join(word for name, word in names.items() if name in {*rows.policy})
        worst = rows.groupby("dataset", sort=False).agg({"support": "min", "unseen": "max"})
        found = _listed(
            worst.reset_index(), lambda r: f"support {r.support:.2g}, {r.unseen:.0%} unseen"
        )
        yield f"Diagnostic 2: the log rarely shows what {who} chooses (at worst {found})."
    rows = _similar(tables, pair)
    # An undertrained transformer copies the behaviour policy, which only looks like a collapse.
    if len(rows := rows[~rows.passed & ~rows.dataset.isin(_undertrained(tables, pair))]):
        found = _listed(rows, lambda r: f"{r.agreement:.1%}")
        yield f"Diagnostic 3: the two are one policy (same choice: {found})."


def _listed(rows: pd.DataFrame, describe: Any) -> str:
    return "; ".join(f"{describe(r)} on {r.dataset}" for r in rows.itertuples())


def _check(row: Any, diagnostic: str, subject: str, measure: str, *result: Any) -> tuple:
    return row.dataset, diagnostic, subject, *result, measure, row.synthetic


def _about(table: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    return table[table.policy.isin(pair)]


def _similar(tables: Tables, pair: Pair) -> pd.DataFrame:
    rows = _about(tables["pairwise"], pair)
    return rows[rows.other.isin(pair)]


def _undertrained(tables: Tables, pair: Pair) -> list[str]:
    rows = _about(tables["transformers"], pair)
    return list(rows.dataset[~rows.converged].unique())


def _tested(tables: Tables, pair: Pair) -> pd.DataFrame:
    rows = tables["differences"]
    return rows[rows.tested & (rows.policy == pair[0]) & (rows.baseline == pair[1])]


def _replication(found: pd.DataFrame) -> tuple[int, bool]:
    sign, flipped = cross_dataset(found.holm_low.to_numpy(), found.holm_high.to_numpy())
    return int(sign), bool(flipped)
