"""Runs every cell, a few at a time, and writes the tables and the report."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jaxtutor import results
from jaxtutor.benchmark.conditions import CLEAN
from jaxtutor.checkpoint import Arrays, Store, array_digest, stage_name
from jaxtutor.data import graphs
from jaxtutor.learning.workers import workers
from jaxtutor.recommenders.base import OBSERVER
from jaxtutor.report import benchmark as report
from jaxtutor.report import exports
from jaxtutor.studies.benchmark import tables as tabulate
from jaxtutor.studies.benchmark.arena import Arena, View, check_usable, custom_weights
from jaxtutor.studies.benchmark.cells import Teaching, run_all
from jaxtutor.studies.benchmark.config import ORACLE, TRUTH, Config
from jaxtutor.studies.benchmark.scores import TASKS
from jaxtutor.studies.benchmark.spaces import SPACES
from jaxtutor.studies.methods import cell, fit
from jaxtutor.studies.methods.cell import Outcome
from jaxtutor.studies.methods.fit import Run
from jaxtutor.studies.methods.inputs import read_inputs
from jaxtutor.studies.methods.models import Models
from jaxtutor.studies.methods.search import Batches, search


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables `scores`, `average`, `cost`, `students`, `paths`, `explanations` and `curves`.

    A second opinion adds `second_opinion` and `agreement`, and a search adds `search`. Generated
    students add `true_gain` and `true_agreement`.

    With `out`, everything is saved with a report, and a rerun does only the cells that are missing.
    A method that fails has its reason in `status`.
    """
    device, datasets, texts = read_inputs(config, check_usable)
    weights = [custom_weights(dataset, config) for dataset in datasets]
    own = fit.digests(config, datasets, config.rules, bool(config.weights))
    plugins = own | {"files": stage_name("files", *map(array_digest, [*weights, *texts]))}
    with results.open_run(out, "benchmark", config, datasets, device, plugins) as saved:
        parts, store = [], Store(saved.folder, config.stages)
        for dataset, custom, text in zip(datasets, weights, texts, strict=True):
            with workers() as submit:
                clean = Models(dataset, config.fold, store, submit, dataset.label)
                parts += _run_dataset(clean, config, custom, text, own)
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
    """Raises `UserError` if a method failed in any simulator."""
    cell.raise_failures(*map(tables.get, ("scores", "second_opinion", "true_gain")))


def _run_dataset(
    clean: Models,
    config: Config,
    weights: np.ndarray | None,
    text: np.ndarray | None,
    digests: Mapping[str, str],
) -> list[results.Tables]:
    chosen: dict[str, Config] = {}
    trials: results.Tables = {}
    if config.search:
        valid = View(Arena(clean, config, weights, text, "valid"), CLEAN)

        def try_out(batches: Batches) -> list[Outcome]:
            judges = [config.evaluator]
            cells = [
                Teaching(valid, name, runs, judges, digests.get(name, ""))
                for name, runs in batches.items()
            ]
            return [outcomes[config.evaluator] for outcomes in run_all(cells)]

        chosen, trials = search(config, clean.dataset, SPACES, try_out, _mean_gain)
    arena = Arena(clean, config, weights, text, "test")
    views = [View(arena, condition) for condition in config.conditions_run]
    by_view = [_cells(view, chosen, digests) for view in views]
    done = iter(run_all([one for cells in by_view for one in cells]))
    outcomes = [{one.name: next(done) for one in cells} for cells in by_view]
    return [*map(tabulate.of_view, views, outcomes, strict=True), trials]


def _cells(view: View, chosen: Mapping[str, Config], digests: Mapping[str, str]) -> list[Teaching]:
    config, cells = view.arena.config, []
    for name in config.methods_run:
        runs = [Run.of(chosen.get(name, config), name, seed) for seed in config.seeds_run]
        judges = config.evaluators(view.condition, name, bool(view.arena.cohort))
        cells.append(Teaching(view, name, runs, judges, digests.get(name, "")))
    if view.arena.cohort:
        observer = {OBSERVER: config.models[OBSERVER]}
        runs = [Run(config.oracle, observer, seed) for seed in config.seeds_run]
        cells.append(Teaching(view, ORACLE, runs, [TRUTH]))
    return cells


def _mean_gain(run: Arrays) -> float:
    gains = np.ma.masked_invalid([run["tasks"][task]["gain"] for task in TASKS])
    return float(np.ma.filled(gains.mean(1).mean(), np.nan))
