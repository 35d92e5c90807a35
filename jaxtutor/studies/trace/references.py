"""Two rows to read the tracers against: each concept's mean, and a blend of all of them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from jaxtutor.data.dataset import Dataset, Split
from jaxtutor.studies.trace.fitting import HELD_OUT, scored_answers


def concept_mean(dataset: Dataset, split: Split) -> dict[str, np.ndarray]:
    """The training students' share of right answers, averaged over each answer's concepts."""
    attempts, right = dataset.concept_counts(dataset.answers_of(split.train))
    means = (right + right.sum() / attempts.sum()) / (attempts + 1)
    by_set = means[dataset.concept_sets].mean(1, where=dataset.concept_sets >= 0)
    return {
        part: by_set[dataset.concept_set[scored_answers(dataset, getattr(split, part))]]
        for part in HELD_OUT
    }


def blend(
    dataset: Dataset, split: Split, models: Sequence[Mapping[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """A sum of the models' logits, with non-negative weights fitted on validation students."""
    logits = {
        part: special.logit(np.array([m[part] for m in models], float).clip(1e-6, 1 - 1e-6))
        for part in HELD_OUT
    }
    correct, valid = dataset.correct[scored_answers(dataset, split.valid)], logits["valid"]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = weights @ valid
        slope = valid @ (special.expit(mixed) - correct) / len(correct)
        return np.mean(np.logaddexp(0, mixed) - correct * mixed), slope

    even = np.full(len(models), 1 / len(models))
    weights = optimize.minimize(loss, even, jac=True, bounds=optimize.Bounds(0, np.inf)).x
    return {part: special.expit(weights @ logits[part]) for part in HELD_OUT}
