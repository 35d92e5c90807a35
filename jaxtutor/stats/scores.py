"""How well probabilities `[A]` predict right and wrong answers `[A]`."""

from typing import NamedTuple

import numpy as np


def auc_influence(chance: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """Values `[A]` whose mean is the AUC and whose spread gives its error (DeLong et al. 1988).

    Ties count half. All are NaN if the answers are all alike.
    """
    wrong, right = np.sort(chance[~correct]), np.sort(chance[correct])
    if not len(wrong) or not len(right):
        return np.full(len(chance), np.nan)

    def share_below(others: np.ndarray, ours: np.ndarray) -> np.ndarray:
        return (others.searchsorted(ours, "left") + others.searchsorted(ours, "right")) / (
            2 * len(others)
        )

    wins, losses = share_below(wrong, chance[correct]), 1 - share_below(right, chance[~correct])
    area, values = wins.mean(), np.zeros(len(chance))
    values[correct], values[~correct] = (wins - area) / len(right), (losses - area) / len(wrong)
    return area + len(chance) * values


def auc(chance: np.ndarray, correct: np.ndarray) -> float:
    """The area under the ROC curve."""
    return float(auc_influence(chance, correct).mean())


def log_loss(chance: np.ndarray, correct: np.ndarray) -> float:
    return float(-np.log(np.where(correct, chance, 1 - chance).clip(1e-7)).mean(dtype=float))


class Reliability(NamedTuple):
    """One entry for each bin that holds an answer."""

    predicted: np.ndarray
    observed: np.ndarray
    answers: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.answers))


def reliability(chance: np.ndarray, correct: np.ndarray, bins: int = 10) -> Reliability:
    """Predicted against observed frequency, in bins of equal width."""
    index = np.minimum((chance * bins).astype(int), bins - 1)
    answers = np.bincount(index)
    used = answers > 0
    predicted, observed = (np.bincount(index, x)[used] / answers[used] for x in (chance, correct))
    return Reliability(predicted, observed, answers[used])
