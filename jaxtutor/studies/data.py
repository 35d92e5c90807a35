"""Describes logs: their counts, distributions and graphs, and anything suspicious."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtutor import results, settings
from jaxtutor.data import checks, export, graphs
from jaxtutor.data.dataset import Dataset
from jaxtutor.datasets import load_all
from jaxtutor.errors import UserError
from jaxtutor.report import data as report
from jaxtutor.report import page
from jaxtutor.studies.config import Study

EXPORTS: dict[str, Callable[[Dataset, Path], Path]] = {
    "table": export.write_table,
    "xes3g5m": export.write_xes3g5m,
}
_HEADLINE = [
    "dataset",
    "students",
    "interactions",
    "exercises",
    "concepts",
    "accuracy",
    "synthetic",
]


@dataclasses.dataclass(frozen=True)
class Config(Study):
    export: str = ""

    def check(self) -> None:
        super().check()
        if self.export and self.export not in EXPORTS:
            hint = settings.suggest(self.export, EXPORTS)
            raise UserError(f"There is no export {self.export!r}. {hint}")


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables of `describe` for every data set. With `out`, also saves them and a report."""
    config.check()
    if config.export and out is None:
        raise UserError("An export needs a folder to go in.")
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets if config.export == "xes3g5m" else ():
        export.require_generated(dataset)
    with results.open_run(out, "data", config, datasets, "cpu") as saved:
        tables = results.join([describe(dataset, config.fold) for dataset in datasets])
        if config.export:  # As one of the run's files, it moves aside when another run comes.
            saved.record["files"] = sorted({*saved.record["files"], "export"})
        saved.write(tables, report.render(saved.record, tables))
        if config.export and saved.folder:
            for dataset in datasets:
                path = EXPORTS[config.export](dataset, saved.folder / "export" / dataset.name)
                results.say(f"Exported {dataset.label} to {path}")
    return tables


def describe(dataset: Dataset, fold: int = 1) -> results.Tables:
    """`summary`, `columns`, `notes`, `findings`, `lengths`, `accuracy`, `concepts` and `graph`."""
    answers, right = dataset.concept_counts()
    concept_accuracy = np.where(answers > 0, right / np.maximum(answers, 1), np.nan)
    student_accuracy = (
        np.add.reduceat(dataset.correct, dataset.offsets[:-1], dtype=int) / dataset.lengths
    )
    edges = np.arange(21) / 20
    findings = map(dataclasses.astuple, checks.suspicious(dataset))
    rows = {
        "summary": [_summary(dataset)],
        "columns": pd.DataFrame(dataset.columns.items(), columns=["role", "header"]),
        "notes": pd.DataFrame(dataset.notes.items(), columns=["reason", "count"]),
        "findings": pd.DataFrame(findings, columns=["check", "count", "message"]),
        "lengths": _lengths(dataset.lengths),
        "accuracy": {
            "at_least": edges[:-1],
            "below": edges[1:],
            "students": np.histogram(student_accuracy, edges)[0],
            "concepts": np.histogram(concept_accuracy, edges)[0],
        },
        "concepts": {
            "concept": dataset.concept_ids,
            "name": "" if dataset.concept_names is None else dataset.concept_names,
            "parent": [" > ".join(path) for path in dataset.ancestors()],
            "answers": answers,
            "accuracy": concept_accuracy,
        },
        "graph": _graph(dataset, fold),
    }
    return {name: results.tidy(dataset, table) for name, table in rows.items()}


def summary(tables: results.Tables) -> str:
    """The main table, then every changed row and every finding, as text."""
    main = tables["summary"][_HEADLINE].astype({"exercises": object}).fillna("none")
    lines = [page.plain(main, float_format="{:.3f}".format)]
    notes = tables["notes"][["dataset", "count", "reason"]].itertuples(index=False)
    lines += [f"{name}: {count:,} {reason}" for name, count, reason in notes]
    lines += [f"{row.dataset}: check: {row.message}" for row in tables["findings"].itertuples()]
    return "\n".join(lines)


def _summary(dataset: Dataset) -> dict[str, object]:
    widths = (dataset.concept_sets >= 0).sum(axis=1)
    uses = np.bincount(dataset.concept_set, minlength=len(widths))
    extras = {
        "times": dataset.time,
        "action probabilities": dataset.action_prob,
        "concept names": dataset.concept_names,
        "hierarchy": dataset.parents,
        "prerequisites": dataset.prerequisites,
        "similarity ratings": dataset.similar,
        "fixed folds": dataset.folds,
    }
    return {
        "students": dataset.num_students,
        "interactions": len(dataset.correct),
        "exercises": len(dataset.exercise_ids) if dataset.has_exercises else pd.NA,
        "concepts": dataset.num_concepts,
        "accuracy": dataset.correct.mean(),
        "concepts_per_answer": np.average(widths, weights=uses),
        "shortest": dataset.lengths.min(),
        "median_length": int(np.percentile(dataset.lengths, 50, method="lower")),
        "longest": dataset.lengths.max(),
        "has": ", ".join(name for name, value in extras.items() if value is not None),
    }


def _lengths(lengths: np.ndarray) -> dict[str, np.ndarray]:
    """Students by number of answers, in bins that double."""
    edges = 2 ** np.arange(int(lengths.max()).bit_length() + 1)
    return {"at_least": edges[:-1], "below": edges[1:], "students": np.histogram(lengths, edges)[0]}


def _graph(dataset: Dataset, fold: int) -> pd.DataFrame:
    """The data set's own edges and, where it has none of a kind, those of its training students."""
    try:
        train = dataset.split(fold).train
    except UserError:  # too few students, which is among the findings
        train = np.zeros(0, int)
    kinds: dict[tuple[str, bool], tuple[np.ndarray, np.ndarray | float | None]] = {}
    if dataset.prerequisites is None:
        kinds["transition", True] = graphs.transition_graph(dataset, train)
    else:
        kinds["prerequisite", False] = dataset.prerequisites, np.nan
    if dataset.similar is None:
        kinds["similarity", True] = graphs.similarity_graph(dataset, train)
    else:
        kinds["similarity", False] = dataset.similar, dataset.similarity
    return pd.concat(
        pd.DataFrame(dataset.concept_ids[edges], columns=["source", "target"]).assign(
            kind=kind, derived=derived, weight=weights
        )
        for (kind, derived), (edges, weights) in kinds.items()
    ).reset_index(drop=True)
