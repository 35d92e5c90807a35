"""Runs `experiments.trace`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxtutor import results, runtime
from jaxtutor.checkpoint import Store
from jaxtutor.data.dataset import Dataset
from jaxtutor.datasets import load_all
from jaxtutor.report import page
from jaxtutor.report import trace as report
from jaxtutor.studies.trace import mastery, references
from jaxtutor.studies.trace.config import Config
from jaxtutor.studies.trace.fitting import check_learnable, fit, score


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables `metrics`, `calibration`, `epochs` and `mastery` (of the first seed).

    With `out`, they are saved with a report.
    """
    config.check()
    device = results.announce(runtime.describe_device())
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets:
        check_learnable(dataset, config.fold)
    listed = [
        mastery.choose(d, config.fold, config.students, len(config.models_run)) for d in datasets
    ]
    with results.open_run(out, "trace", config, datasets, device) as saved:
        tables = results.join(
            [
                part
                for dataset, students in zip(datasets, listed, strict=True)
                for part in _trace(config, dataset, students, Store(saved.folder, config.stages))
            ]
        )
        saved.write(tables, report.render(saved.record, tables))
    return tables


def summary(tables: results.Tables) -> str:
    """The main table, as text."""
    return page.plain(tables["metrics"], float_format="{:.4f}".format, na_rep="")


def _trace(
    config: Config, dataset: Dataset, students: np.ndarray, store: Store
) -> Iterator[results.Tables]:
    split, who = dataset.split(config.fold), {"model": "concept_mean", "seed": config.seed}
    yield score(dataset, config.fold, who, references.concept_mean(dataset, split))
    for seed in range(config.seed, config.seed + config.seeds):
        chances = []
        for model in config.models_run:
            fitted = fit(config, dataset, model, config.tracers[model], seed, store)
            chances.append(fitted.chances)
            yield fitted.tables
            if seed == config.seed:
                yield {"mastery": mastery.table(dataset, model, fitted.ensemble, students)}
        if len(chances) > 1:
            who = {"model": "blend", "seed": seed}
            yield score(dataset, config.fold, who, references.blend(dataset, split, chances))
