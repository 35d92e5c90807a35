"""The scores of one view with their intervals, the second opinion, and the average."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import results
from jaxtutor.base import stack
from jaxtutor.stats import intervals
from jaxtutor.stats.intervals import MIN_STUDENTS, NOTHING, Interval
from jaxtutor.studies.benchmark import details
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.methods.cell import Outcome

BASELINE = "random"
TASKS = "tga", "gpp"
_SCORES = (
    "method kind task value low high gain gain_low gain_high versus_random success concepts "
    "students nothing_to_gain seed_sd status"
)


def of_view(view: View, outcomes: Mapping[str, Sequence[Outcome]]) -> results.Tables:
    """The tables of one view, from each method's outcome with each evaluator."""
    first = {name: own[0] for name, own in outcomes.items()}
    tables = {"scores": _scores(view, first)} | details.tables(view, first)
    if second := {name: own[1] for name, own in outcomes.items() if own[1:]}:
        tables |= _second_opinion(tables["scores"], _scores(view, second))
    for table in tables.values():
        table.insert(0, "condition", view.condition)
    dataset, protocol = view.arena.dataset, view.arena.config.protocol
    return {name: results.tidy(dataset, t).assign(protocol=protocol) for name, t in tables.items()}


def _second_opinion(first: pd.DataFrame, second: pd.DataFrame) -> results.Tables:
    """A gain carries over if both simulators find the method better than random."""
    shown = first[["method", "task", "value", "gain", "versus_random"]]
    both = second.merge(shown, on=["method", "task"], suffixes=("", "_first"))
    claimed = both.versus_random_first.eq("better") & both.value.notna()
    both["carries_over"] = both.versus_random.eq("better").astype("boolean").where(claimed)
    agreement = [
        {
            "task": task,
            "methods": len(rows),
            "spearman": rows[["value", "value_first"]].corr("spearman").iloc[0, 1],
        }
        for task, rows in both.dropna(subset=["value", "value_first"]).groupby("task", sort=False)
    ]
    return {
        "second_opinion": both,
        "agreement": pd.DataFrame(agreement, columns=["task", "methods", "spearman"]),
    }


def average(scores: pd.DataFrame, students: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean of TGA and GPP over the data sets; empty unless it has every cell."""
    gains = (
        students[students.task.isin(TASKS)]
        .set_index(["condition", "method", "dataset", "task", "student"])
        .gain
    )
    by_method = {key: rows.droplevel([0, 1]) for key, rows in gains.groupby(level=[0, 1])}
    rows = []
    for (condition, method), cells in scores[scores.task.isin(TASKS)].groupby(
        ["condition", "method"], sort=False
    ):
        complete, own = cells.value.notna().all(), by_method.get((condition, method))
        paired = complete and cells.gain.notna().all()
        value = _mean_of_cells(own) if complete else NOTHING
        gain = _mean_of_cells(own - by_method[condition, BASELINE]) if paired else NOTHING
        status = "ok" if complete else "a cell has no value"
        rows.append(
            {"condition": condition, "method": method, **_columns(value, gain), "status": status}
        )
    return pd.DataFrame(rows).assign(
        synthetic=scores.synthetic.any(), protocol=scores.protocol.iloc[0]
    )


def _mean_of_cells(gains: pd.Series) -> Interval:
    """A student's two tasks are alike, so each student is a cluster."""
    gains = gains.dropna()
    cells = gains.groupby(level=["dataset", "task"])
    influence = (gains - cells.transform("mean")) / cells.transform("size") / cells.ngroups
    who = gains.groupby(level=["dataset", "student"]).ngroup().to_numpy()
    return intervals.from_clusters(cells.mean().mean() + len(gains) * influence.to_numpy(), who)


def _scores(view: View, outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    config, count = view.arena.config, len(view.arena.cases.student)
    runs = {name: stack([s["tasks"] for s in o.runs]) for name, o in outcomes.items() if o.runs}
    tables = []
    for task in (*TASKS, *(["custom"] if view.arena.weights is not None else [])):
        gains = {name: run[task]["gain"] for name, run in runs.items()}  # [seeds, N]
        baseline, rows, paired = gains.get(BASELINE, np.full((1, count), np.nan)), [], []
        for name, outcome in outcomes.items():
            own = gains.get(name, np.full((1, count), np.nan))
            value, gain = _over_students(own), _over_students(own.mean(0) - baseline.mean(0)[None])
            scored = np.isfinite(own).all(0)
            row: dict[str, Any] = {
                "method": name,
                "kind": config.methods_run[name].KIND,
                "task": task,
            }
            row |= _columns(value, gain) | {"students": scored.sum(), "status": outcome.status}
            if name in runs:
                row |= {"nothing_to_gain": count - scored.sum()}
                row |= {key: runs[name][task][key].mean() for key in ("success", "concepts")}
                if value is NOTHING:
                    row["status"] = "too few students had anything to gain"
                elif len(own) > 1:
                    row["seed_sd"] = own[:, scored].mean(1).std(ddof=1)
            rows.append(row)
            paired.append(NOTHING if name == BASELINE else gain)
        tables.append(pd.DataFrame(rows).assign(versus_random=intervals.verdicts(paired)))
    return pd.concat(tables).reindex(columns=_SCORES.split()).astype({"nothing_to_gain": "Int64"})


def _over_students(gains: np.ndarray) -> Interval:
    values = gains.mean(0)
    values = values[np.isfinite(values)]
    return intervals.from_refits(values) if len(values) >= MIN_STUDENTS else NOTHING


def _columns(value: Interval, gain: Interval) -> dict[str, float]:
    names = "value", "low", "high", "gain", "gain_low", "gain_high"
    return dict(zip(names, (value.value, *value.bounds(), gain.value, *gain.bounds()), strict=True))
