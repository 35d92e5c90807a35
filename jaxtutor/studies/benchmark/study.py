"""Runs every cell, a few at a time, and writes the tables and the report."""

import functools
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from jaxtutor import results, runtime, testing
from jaxtutor.checkpoint import Store, program_digest, stage_name
from jaxtutor.data.readers.side_files import read_weights
from jaxtutor.datasets import load_all
from jaxtutor.learning.workers import workers
from jaxtutor.recommenders.base import Recommender
from jaxtutor.report import benchmark as report
from jaxtutor.report import exports
from jaxtutor.studies.benchmark import tables as tabulate
from jaxtutor.studies.benchmark.arena import Arena, View, check_usable
from jaxtutor.studies.benchmark.cells import Cell
from jaxtutor.studies.benchmark.config import Config


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables `scores`, `average`, `cost`, `students`, `paths`, `explanations` and `curves`.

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
    own = {name: _digest(method) for name, method in config.own.items()}
    plugins = own | {
        "weights": stage_name("weights", [w.tolist() for w in weights if w is not None])
    }
    with results.open_run(out, "benchmark", config, datasets, device, plugins) as saved:
        parts, store = [], Store(saved.folder)
        for dataset, custom in zip(datasets, weights, strict=True):
            with workers() as submit:
                parts += _run_arena(Arena(dataset, config, store, submit, custom), own)
        tables = results.join(parts)
        tables["average"] = tabulate.average(tables["scores"], tables["students"])
        saved.write(
            tables, report.render(saved.record, tables), exports.table_one(saved.record, tables)
        )
    return tables


def summary(tables: results.Tables) -> str:
    """Table 1 as text."""
    return exports.as_text(tables)


def _run_arena(arena: Arena, digests: Mapping[str, str]) -> list[results.Tables]:
    config = arena.config
    views = [View(arena, condition) for condition in config.conditions_run]
    cells = [
        [
            Cell(view, name, method, digests.get(name, ""))
            for name, method in config.methods_run.items()
        ]
        for view in views
    ]
    # Models are queued first, so that no core idles while a cell waits for one.
    waiting: Sequence[Cell] = [cell for row in cells for cell in row if not cell.finished]
    judge = arena.judge(config.evaluator) if waiting else None
    for model in config.models:
        for cell in waiting:
            if model in cell.tracers:
                cell.ask_for_model(model)
    jobs = [{cell.name: cell.start() for cell in row} for row in cells]
    if judge:
        judge.result()  # without it no cell can succeed, so its failure ends the run
    return [
        tabulate.of_view(view, {name: job.result() for name, job in row.items()})
        for view, row in zip(views, jobs, strict=True)
    ]


def _digest(method: Recommender) -> str:
    """A hash of what a user's method computes, so that editing it redoes its cells."""
    try:
        return program_digest(functools.partial(testing.trial, method))[0]
    except Exception as error:  # its cells will say why, if they fail too
        return f"{type(error).__name__}-{uuid.uuid4()}"
