"""Runs every cell, a few at a time, and writes the tables and the report."""

import functools
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtutor import results, runtime, testing
from jaxtutor.benchmark.conditions import CLEAN
from jaxtutor.checkpoint import Store, program_digest, stage_name
from jaxtutor.data import graphs
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.readers.side_files import read_weights
from jaxtutor.datasets import load_all
from jaxtutor.errors import UserError
from jaxtutor.learning.workers import workers
from jaxtutor.recommenders.base import Recommender
from jaxtutor.report import benchmark as report
from jaxtutor.report import exports
from jaxtutor.studies.benchmark import tables as tabulate
from jaxtutor.studies.benchmark.arena import Arena, Models, View, check_usable
from jaxtutor.studies.benchmark.cells import Cell, Run, run_all
from jaxtutor.studies.benchmark.config import Config
from jaxtutor.studies.benchmark.search import search


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables `scores`, `average`, `cost`, `students`, `paths`, `explanations` and `curves`.

    A second opinion adds `second_opinion` and `agreement`, and a search adds `search`.

    With `out`, everything is saved with a report, and a rerun does only the cells that are missing.
    A method that fails has its reason in `status`.
    """
    config.check()
    device = runtime.describe_device()
    results.say(f"Device: {device}. Each runs one stage at a time, and compiles it first.")
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets:
        check_usable(dataset, config)
    weights = [
        read_weights(config.weights, d, config.source) if config.weights else None for d in datasets
    ]
    own = {name: _digest(method, config, datasets) for name, method in config.own.items()}
    plugins = own | {
        "weights": stage_name("weights", [w.tolist() for w in weights if w is not None])
    }
    with results.open_run(out, "benchmark", config, datasets, device, plugins) as saved:
        parts, store = [], Store(saved.folder)
        for dataset, custom in zip(datasets, weights, strict=True):
            with workers() as submit:
                clean = Models(dataset, config.fold, store, submit, dataset.label)
                parts += _run_dataset(clean, config, custom, own)
        tables = results.join(parts)
        tables["average"] = tabulate.average(tables["scores"], tables["students"])
        if saved.folder is None:
            return tables
        derived = {dataset.label: graphs.derived(dataset) for dataset in datasets}
        saved.write(
            tables,
            report.render(saved.record, tables, derived),
            exports.table_one(saved.record, tables),
        )
    return tables


def summary(tables: results.Tables) -> str:
    """Table 1 as text."""
    return exports.as_text(tables)


def raise_failures(tables: results.Tables) -> None:
    """Raises `UserError` if a method failed in either simulator."""
    rows = pd.concat([tables["scores"], tables.get("second_opinion")])
    if failed := sorted(set(rows.method[rows.status.str.startswith("failed")])):
        raise UserError(f"{', '.join(failed)} failed. The other results are saved.")


def _run_dataset(
    clean: Models, config: Config, weights: np.ndarray | None, digests: Mapping[str, str]
) -> list[results.Tables]:
    chosen: dict[str, Config] = {}
    trials: results.Tables = {}
    if config.search:
        chosen, trials = search(View(Arena(clean, config, weights, "valid"), CLEAN), digests)
    arena = Arena(clean, config, weights, "test")
    seeds = range(config.seed, config.seed + config.seeds)
    views = [View(arena, condition) for condition in config.conditions_run]

    def cell(view: View, name: str) -> Cell:
        runs = [Run.of(chosen.get(name, config), name, seed) for seed in seeds]
        return Cell(
            view, name, runs, config.evaluators(view.condition, name), digests.get(name, "")
        )

    outcomes = iter(run_all([cell(view, name) for view in views for name in config.methods_run]))
    by_view = [{name: next(outcomes) for name in config.methods_run} for _ in views]
    return [*map(tabulate.of_view, views, by_view), trials]


def _digest(method: Recommender, config: Config, datasets: Sequence[Dataset]) -> str:
    """A hash of what a user's method computes, so that editing it redoes its cells."""
    try:
        return "".join(
            program_digest(
                functools.partial(testing.trial, method, config.rules, timed, bool(config.weights))
            )[0]
            for timed in sorted({dataset.time is not None for dataset in datasets})
        )
    except Exception as error:  # its cells will say why, if they fail too
        return f"{type(error).__name__}-{uuid.uuid4()}"
