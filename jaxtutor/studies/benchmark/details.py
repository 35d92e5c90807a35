"""What lies behind the scores, in the log's own ids: each student's gain and path, and costs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import results
from jaxtutor.data.dataset import Dataset
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.benchmark.cells import Outcome

POINTS = 50  # of a learning curve
_COLUMNS = {
    "students": "method task student gain",
    "paths": "method task student step exercise concepts correct",
    "explanations": "method student rank exercise term value",
    "curves": "method seed curve progress value",
    "cost": "method kind train_s shared_s infer_s peak_mb",
}


def tables(view: View, outcomes: Mapping[str, Outcome]) -> results.Tables:
    """Paths and explanations are those of the first seed and draw."""
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    methods = view.arena.config.methods_run
    for method, outcome in outcomes.items():
        for name, columns in _details(view, outcome, methods[method].KIND) if outcome.runs else ():
            parts[name].append(pd.DataFrame({"method": method, **columns}))
    return {
        name: pd.concat(frames) if frames else pd.DataFrame(columns=_COLUMNS[name].split())
        for name, frames in parts.items()
    }


def _details(view: View, outcome: Outcome, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
    dataset, config, first = view.arena.dataset, view.arena.config, outcome.runs[0]["tasks"]
    student = dataset.student_ids[view.arena.cases.student]
    steps = {
        "student": student.repeat(config.length),
        "step": np.tile(np.arange(config.length) + 1, len(student)),
    }
    for task, path in first.items():
        gain = np.mean([seed["tasks"][task]["gain"] for seed in outcome.runs], 0)
        yield "students", {"task": task, "student": student, "gain": gain}
        named = _name_exercises(
            dataset, view.arena.clean.curriculum.concepts, path["exercise"].ravel()
        )
        yield "paths", {"task": task, **steps, **named, "correct": path["correct"].ravel()}
        for term, values in path.get("reasons", {}).items() if task == "tga" else ():
            place = {
                "student": steps["student"],
                "rank": steps["step"],
                "exercise": named["exercise"],
            }
            yield "explanations", place | {"term": term, "value": values.ravel()}
    for seed, saved in enumerate(outcome.runs, config.seed):
        for curve, values in saved["curves"].items():
            pieces = np.array_split(values, min(len(values), POINTS))
            progress = np.cumsum([len(piece) for piece in pieces]) / len(values)
            points = {"progress": progress, "value": [piece.mean() for piece in pieces]}
            yield "curves", {"seed": seed, "curve": curve, **points}
    cost = pd.DataFrame([seed["cost"] for seed in outcome.runs], dtype=float).mean()
    cost["train_s"] = cost.fit_s + cost.shared_s
    yield "cost", {"kind": [kind]} | {name: cost[name] for name in _COLUMNS["cost"].split()[2:]}


def _name_exercises(
    dataset: Dataset, concepts: np.ndarray, exercises: np.ndarray
) -> dict[str, np.ndarray]:
    """The log's own ids. They are empty for a concept that was taught without an exercise."""
    distinct, where = np.unique(exercises, return_inverse=True)
    sets = ["; ".join(dataset.concept_ids[row[row >= 0]]) for row in concepts[distinct]]
    names = {"exercise": dataset.exercise_ids[distinct], "concepts": np.array(sets, object)}
    return {key: np.where(distinct >= 0, x, "")[where] for key, x in names.items()}
