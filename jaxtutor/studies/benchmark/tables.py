"""All tables of one view, the second opinion among them, and the average over data sets."""

from collections.abc import Mapping

import pandas as pd

from jaxtutor import results
from jaxtutor.stats import intervals
from jaxtutor.stats.intervals import NOTHING, Interval
from jaxtutor.studies.benchmark import details, truth
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.benchmark.config import TRUTH, Evaluator
from jaxtutor.studies.benchmark.scores import BASELINE, TASKS, columns, scores
from jaxtutor.studies.methods.cell import Outcome


def of_view(view: View, outcomes: Mapping[str, Mapping[Evaluator, Outcome]]) -> results.Tables:
    """The tables of one view, from each method's outcome with each evaluator."""
    config = view.arena.config
    first, second, true = (
        {name: own[judge] for name, own in outcomes.items() if judge in own}
        for judge in (config.evaluator, config.second, TRUTH)
    )
    tables = {"scores": scores(view, first)} | details.tables(view, first)
    if second and config.second_opinion:
        tables |= _second_opinion(tables["scores"], scores(view, second))
    if true:
        tables |= truth.tables(view, true, first)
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
            {"condition": condition, "method": method, **columns(value, gain), "status": status}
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
