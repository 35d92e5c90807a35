"""What lies behind the scores, in the log's own ids: each student's gain and path, and costs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import results
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.methods.cell import Outcome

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
        named = dataset.name_exercises(
            view.arena.clean.curriculum.concepts, path["exercise"].ravel()
        )
        yield "paths", {"task": task, **steps, **named, "correct": path["correct"].ravel()}
        for term, values in path.get("reasons", {}).items() if task == "tga" else ():
            place = {
                "student": steps["student"],
                "rank": steps["step"],
                "exercise": named["exercise"],
            }
            yield "explanations", place | {"term": term, "value": values.ravel()}
    for columns in outcome.curves(config.seed):
        yield "curves", columns
    yield "cost", {"kind": [kind]} | outcome.cost()
