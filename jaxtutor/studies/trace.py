"""Fits tracer ensembles and scores them on held-out students."""

import dataclasses
from pathlib import Path
from typing import ClassVar, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import special

from jaxtutor import results, runtime, sequences, settings
from jaxtutor.checkpoint import Arrays, Store, stage_name
from jaxtutor.data.dataset import Dataset
from jaxtutor.datasets import load_all
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import sweep
from jaxtutor.report import trace as report
from jaxtutor.stats import intervals, scores
from jaxtutor.studies.config import Study, bounded
from jaxtutor.tracers.base import stepwise_logits
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.training import Answers, train_ensemble

MODELS = ("dkt",)  # each is also the name of its settings


@dataclasses.dataclass(frozen=True)
class Tracing(Study):
    """The settings of any study that fits a tracer ensemble."""

    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {"quick": ("members=4",)}

    members: int = bounded(5, 1, 100)
    dkt: DKT = DKT()


@dataclasses.dataclass(frozen=True)
class Config(Tracing):
    models: tuple[str, ...] = MODELS

    def check(self) -> None:
        super().check()
        for model in self.models or ("",):
            if model not in MODELS:
                raise UserError(f"There is no model {model!r}. {settings.suggest(model, MODELS)}")


class Fitted(NamedTuple):
    stage: str
    ensemble: Ensemble
    tables: results.Tables  # metrics, calibration and epochs


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The tables `metrics`, `calibration` and `epochs`. With `out`, saved with a report."""
    config.check()
    device = runtime.describe_device()
    results.say(f"Device: {device}. Each stage compiles once before its bar moves.")
    datasets = load_all(config.dataset, config.source)
    for dataset in datasets:
        check_learnable(dataset, config.fold)
    with results.open_run(out, "trace", config, datasets, device) as saved:
        tables = results.join(
            [
                fit(config, dataset, model, seed, Store(saved.folder)).tables
                for dataset in datasets
                for model in config.models
                for seed in range(config.seed, config.seed + config.seeds)
            ]
        )
        saved.write(tables, report.render(saved.record, tables))
    return tables


def check_learnable(dataset: Dataset, fold: int) -> None:
    """Refuses a log on which a tracer could be neither fitted nor scored."""
    for part, students in dataset.split(fold)._asdict().items():
        answers = sequences.stream(dataset, students)
        if len(np.unique(answers.correct[~answers.first])) < 2:
            raise UserError(
                f"{dataset.name}: the {part} students of fold {fold} need both right and wrong "
                "answers after their first one. Check the correctness column, or bring more data."
            )


def fit(config: Tracing, dataset: Dataset, model: str, seed: int, store: Store) -> Fitted:
    """One ensemble, trained and scored or else loaded."""
    tracer, split = getattr(config, model), dataset.split(config.fold)
    stage = stage_name(model, dataset.fingerprint, config.fold, seed, config.members, tracer)

    def compute() -> Arrays:
        data, label = Answers.of(dataset, split), f"{dataset.label}: {model} ensemble"
        ensemble, history = train_ensemble(
            jax.random.key(seed), tracer, data, config.members, label
        )
        held_out = {
            part: _score(ensemble, dataset, getattr(split, part)) for part in ("valid", "test")
        }
        return {"params": ensemble.params, "history": history, **held_out}

    saved, who = store.get(stage, compute), {"model": model, "seed": seed}
    member, epoch = np.nonzero(np.isfinite(saved["history"]["loss"]))
    history = {name: values[member, epoch] for name, values in sorted(saved["history"].items())}
    metrics = [
        {**who, "split": part, **{name: saved[part][name].item() for name in _METRICS}}
        for part in ("valid", "test")
    ]
    rows = {
        "metrics": metrics,
        "calibration": who
        | {name: saved["test"]["bins"][name] for name in scores.Reliability._fields},
        "epochs": who | {"member": member, "epoch": epoch + 1} | history,
    }
    tables = {name: results.tidy(dataset, table) for name, table in rows.items()}
    return Fitted(
        stage, Ensemble(tracer, saved["params"], sequences.curriculum(dataset, split.train)), tables
    )


def summary(tables: results.Tables) -> str:
    """The main table, as text."""
    table: pd.DataFrame = tables["metrics"]
    return table.to_string(index=False, float_format="{:.4f}".format)


_METRICS = (
    "auc",
    "low",
    "high",
    "member_auc",
    "accuracy",
    "log_loss",
    "calibration_error",
    "answers",
)


def _score(ensemble: Ensemble, dataset: Dataset, students: np.ndarray) -> Arrays:
    positions = sequences.packed_positions(dataset, students)
    rows = sequences.gather(dataset, positions)
    scored = np.asarray(rows.mask & ~rows.first)
    members = special.expit(
        sweep(stepwise_logits, (ensemble.params,), ensemble.tracer, ensemble.curriculum, rows)[
            :, scored
        ]
    )
    chance, correct = members.mean(0), np.asarray(rows.correct[scored])
    student = dataset.offsets.searchsorted(positions[scored], "right")
    area = intervals.from_clusters(scores.auc_influence(chance, correct), student)
    bins = scores.reliability(chance, correct)
    values = (
        area.value,
        *np.clip(area.bounds(), 0, 1),
        np.mean([scores.auc(member, correct) for member in members]),
        np.mean((chance >= 0.5) == correct),
        scores.log_loss(chance, correct),
        bins.error,
        len(correct),
    )
    return dict(zip(_METRICS, values, strict=True), bins=bins._asdict())
