"""Turns the cells of one view into tables, and averages over data sets."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import results
from jaxtutor.base import stack
from jaxtutor.data.dataset import Dataset
from jaxtutor.stats import intervals
from jaxtutor.stats.intervals import Interval
from jaxtutor.studies.benchmark.arena import MIN_STUDENTS, View
from jaxtutor.studies.benchmark.cells import Outcome

BASELINE = "random"
TASKS = "tga", "gpp"
_NOTHING = Interval(np.nan, np.nan, np.nan)
_SCORES = (
    "method kind task value low high gain gain_low gain_high versus_random success concepts "
    "students nothing_to_gain seed_sd status"
)
_COLUMNS = {
    "students": "method task student gain",
    "paths": "method task student step exercise concepts correct",
    "explanations": "method student rank exercise term value",
    "curves": "method seed curve progress value",
    "cost": "method train_s shared_s infer_s peak_mb",
}


def of_view(view: View, outcomes: Mapping[str, Outcome]) -> results.Tables:
    """`scores`, `cost`, `students`, `paths`, `explanations` and `curves`."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for method, outcome in outcomes.items():
        for name, columns in _details(view, outcome) if outcome.seeds else ():
            parts[name].append(pd.DataFrame({"method": method, **columns}))
    tables = {"scores": _scores(view, outcomes)} | {
        name: pd.concat(frames) if frames else pd.DataFrame(columns=_COLUMNS[name].split())
        for name, frames in parts.items()
    }
    for table in tables.values():
        table.insert(0, "condition", view.condition)
    protocol = view.arena.config.protocol
    return {
        name: results.tidy(view.arena.dataset, t).assign(protocol=protocol)
        for name, t in tables.items()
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
        value = _mean_of_cells(own) if complete else _NOTHING
        gain = _mean_of_cells(own - by_method[condition, BASELINE]) if paired else _NOTHING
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
    runs = {name: stack([s["tasks"] for s in o.seeds]) for name, o in outcomes.items() if o.seeds}
    tables = []
    for task in (*TASKS, *(["custom"] if view.arena.weights is not None else [])):
        gains = {name: run[task]["gain"] for name, run in runs.items()}  # [seeds, N]
        baseline, rows, p_values = gains.get(BASELINE, np.full((1, count), np.nan)), [], []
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
                if value is _NOTHING:
                    row["status"] = "too few students had anything to gain"
                elif len(own) > 1:
                    row["seed_sd"] = own[:, scored].mean(1).std(ddof=1)
            rows.append(row)
            p_values.append(np.nan if name == BASELINE else gain.p_value)
        tables.append(
            pd.DataFrame(rows).assign(
                versus_random=_verdicts(np.array(p_values), [r["gain"] for r in rows])
            )
        )
    return pd.concat(tables).reindex(columns=_SCORES.split()).astype({"nothing_to_gain": "Int64"})


def _verdicts(p_values: np.ndarray, gains: list[float]) -> np.ndarray:
    """Holm's method over the methods of one data set, condition and task."""
    tested, clear = np.isfinite(p_values), np.zeros(len(p_values), bool)
    clear[tested] = p_values[tested] < intervals.holm_levels(p_values[tested])
    return np.select([~tested, ~clear, np.array(gains) > 0], ["", "unclear", "better"], "worse")


def _over_students(gains: np.ndarray) -> Interval:
    values = gains.mean(0)
    values = values[np.isfinite(values)]
    return intervals.from_refits(values) if len(values) >= MIN_STUDENTS else _NOTHING


def _columns(value: Interval, gain: Interval) -> dict[str, float]:
    names = "value", "low", "high", "gain", "gain_low", "gain_high"
    return dict(zip(names, (value.value, *value.bounds(), gain.value, *gain.bounds()), strict=True))


def _details(view: View, outcome: Outcome) -> Iterator[tuple[str, dict[str, Any]]]:
    dataset, config, first = view.arena.dataset, view.arena.config, outcome.seeds[0]["tasks"]
    student = dataset.student_ids[view.arena.cases.student]
    steps = {
        "student": student.repeat(config.length),
        "step": np.tile(np.arange(config.length) + 1, len(student)),
    }
    for task, path in first.items():
        gain = np.mean([seed["tasks"][task]["gain"] for seed in outcome.seeds], 0)
        yield "students", {"task": task, "student": student, "gain": gain}
        named = _name_exercises(
            dataset, view.arena.clean.curriculum.concepts, path["exercise"].ravel()
        )
        yield "paths", {"task": task, **steps, **named, "correct": path["correct"].ravel()}
        for term, values in path.get("reasons", {}).items() if task == TASKS[0] else ():
            place = {
                "student": steps["student"],
                "rank": steps["step"],
                "exercise": named["exercise"],
            }
            yield "explanations", place | {"term": term, "value": values.ravel()}
    for seed, saved in enumerate(outcome.seeds, config.seed):
        for curve, values in saved["curves"].items():
            pieces = np.array_split(values, min(len(values), 50))
            progress = np.cumsum([len(piece) for piece in pieces]) / len(values)
            yield (
                "curves",
                {
                    "seed": seed,
                    "curve": curve,
                    "progress": progress,
                    "value": [p.mean() for p in pieces],
                },
            )
    cost = pd.DataFrame([seed["cost"] for seed in outcome.seeds], dtype=float).mean()
    cost["train_s"] = cost.fit_s + cost.shared_s
    yield "cost", {name: [cost[name]] for name in _COLUMNS["cost"].split()[1:]}


def _name_exercises(
    dataset: Dataset, concepts: np.ndarray, exercises: np.ndarray
) -> dict[str, np.ndarray]:
    """The log's own ids. They are empty for a concept that was taught without an exercise."""
    distinct, where = np.unique(exercises, return_inverse=True)
    sets = ["; ".join(dataset.concept_ids[row[row >= 0]]) for row in concepts[distinct]]
    names = {"exercise": dataset.exercise_ids[distinct], "concepts": np.array(sets, object)}
    return {key: np.where(distinct >= 0, x, "")[where] for key, x in names.items()}
