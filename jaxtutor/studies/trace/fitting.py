"""One tracer ensemble, trained or loaded, and how well any predictions score."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
from scipy import special

from jaxtutor import results, sequences
from jaxtutor.checkpoint import Arrays, Store, stage_name
from jaxtutor.data.dataset import Dataset, Split
from jaxtutor.errors import UserError
from jaxtutor.stats import intervals, scores
from jaxtutor.studies.trace.config import Tracing
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.reading import predict_logs
from jaxtutor.tracers.training import Answers, train_ensemble

HELD_OUT = "valid", "test"


class Fitted(NamedTuple):
    stage: str
    ensemble: Ensemble
    chances: dict[str, np.ndarray]  # for each held-out part, at its `scored_answers`
    tables: results.Tables  # metrics, calibration and epochs


def check_learnable(dataset: Dataset, fold: int, split: Split | None = None) -> None:
    """Refuses a log on which a tracer could be neither fitted nor scored."""
    for part, students in (split or dataset.split(fold))._asdict().items():
        if len(students) and len(np.unique(dataset.correct[scored_answers(dataset, students)])) < 2:
            raise UserError(
                f"{dataset.name}: the {part} students of fold {fold} need both right and wrong "
                "answers after their first one. Check the correctness column, or bring more data."
            )


def scored_answers(dataset: Dataset, students: np.ndarray) -> np.ndarray:
    """Positions of every answer after a student's first."""
    return dataset.answers_of(students)[sequences.ranks(dataset.lengths[students]) > 0]


def fit(
    config: Tracing, dataset: Dataset, model: str, tracer: Trainable, seed: int, store: Store
) -> Fitted:
    """One ensemble, trained and scored or else loaded."""
    split = dataset.split(config.fold)
    stage = stage_name(model, dataset.fingerprint, config.fold, seed, config.members, tracer)

    def predict(ensemble: Ensemble, students: np.ndarray) -> Arrays:
        later = sequences.ranks(dataset.lengths[students]) > 0
        members = special.expit(predict_logs(ensemble, dataset, students)[:, later])
        correct = dataset.correct[scored_answers(dataset, students)]
        return {
            "chance": members.mean(0),
            "auc": np.mean([scores.auc(m, correct) for m in members]),
        }

    def compute() -> Arrays:
        data, label = Answers.of(dataset, split), f"{dataset.label}: {model} ensemble"
        ensemble, history = train_ensemble(
            jax.random.key(seed), tracer, data, config.members, label
        )
        held_out = {part: predict(ensemble, getattr(split, part)) for part in HELD_OUT}
        return {"params": ensemble.params, "history": history, **held_out}

    saved, who = store.get(stage, compute), {"model": model, "seed": seed}
    chances = {part: saved[part]["chance"] for part in HELD_OUT}
    tables = score(dataset, config.fold, who, chances)
    tables["metrics"]["member_auc"] = [saved[part]["auc"].item() for part in HELD_OUT]
    member, epoch = np.nonzero(np.isfinite(saved["history"]["loss"]))
    history = {name: values[member, epoch] for name, values in sorted(saved["history"].items())}
    tables["epochs"] = results.tidy(dataset, who | {"member": member, "epoch": epoch + 1} | history)
    ensemble = Ensemble(tracer, saved["params"], sequences.curriculum(dataset, split.train))
    return Fitted(stage, ensemble, chances, tables)


def score(
    dataset: Dataset, fold: int, who: Mapping[str, object], chances: Mapping[str, np.ndarray]
) -> results.Tables:
    """The tables `metrics` and `calibration` (on test students), for `Fitted.chances`."""
    split, metrics = dataset.split(fold), []
    for part in HELD_OUT:
        at, chance = scored_answers(dataset, getattr(split, part)), chances[part]
        correct, student = dataset.correct[at], dataset.offsets.searchsorted(at, "right")
        area = intervals.from_clusters(scores.auc_influence(chance, correct), student)
        (low, high), bins = np.clip(area.bounds(), 0, 1), scores.reliability(chance, correct)
        metrics.append(
            {
                **who,
                "split": part,
                "auc": area.value,
                "low": low,
                "high": high,
                "member_auc": np.nan,
            }
            | {
                "accuracy": np.mean((chance >= 0.5) == correct),
                "log_loss": scores.log_loss(chance, correct),
            }
            | {"calibration_error": bins.error, "answers": len(correct)}
        )
    calibration = {**who, **bins._asdict()}
    return {
        "metrics": results.tidy(dataset, metrics),
        "calibration": results.tidy(dataset, calibration),
    }
