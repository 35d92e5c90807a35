"""95% intervals, paired tests and the minimum detectable effect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

ALPHA = 0.05
POWER = 0.8
MIN_STUDENTS = 2  # for an interval


class Interval(NamedTuple):
    """An estimate with its standard error and degrees of freedom."""

    value: float
    error: float
    df: float

    def bounds(self, alpha: float = ALPHA) -> tuple[float, float]:
        half = float(special.stdtrit(self.df, 1 - alpha / 2) * self.error)
        return self.value - half, self.value + half

    @property
    def p_value(self) -> float:
        """Two-sided, against a true value of 0."""
        if self.error == 0:
            return float(self.value == 0)
        return float(2 * special.stdtr(self.df, -abs(self.value) / self.error))

    @property
    def detectable(self) -> float:
        """The smallest true effect that this test would find 80% of the time."""
        return float(special.stdtrit(self.df, [1 - ALPHA / 2, POWER]).sum() * self.error)


NOTHING = Interval(np.nan, np.nan, np.nan)


def from_replicates(replicates: np.ndarray) -> Interval:
    """From bootstrap replicates `[R]`, whose standard deviation is the standard error.

    Dividing it by the root of `R` would let more seeds make any difference significant.
    """
    values = np.asarray(replicates, float)
    return Interval(float(values.mean()), float(values.std(ddof=1)), len(values) - 1)


def from_refits(refits: np.ndarray) -> Interval:
    """The mean of refits `[R]` on one sample. Its error says nothing of other students."""
    spread = from_replicates(refits)
    return spread._replace(error=spread.error / len(refits) ** 0.5)


def welch(first: np.ndarray, second: np.ndarray) -> Interval:
    """The difference between the means of two sets of refits, as Welch's test sees it."""
    a, b = from_refits(first), from_refits(second)
    return _with_errors(a.value - b.value, a, b)


def from_clusters(values: np.ndarray, clusters: np.ndarray) -> Interval:
    """The mean of `values` `[N]`, where those that share a cluster (a student) may be alike."""
    mean = float(np.mean(values, dtype=float))
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], values - mean)
    count = len(totals)
    error = np.sqrt(count / (count - 1) * np.sum(totals**2)) / len(values) if count > 1 else np.nan
    return Interval(mean, float(error), count - 1)


def from_members(values: np.ndarray, clusters: np.ndarray) -> Interval:
    """`from_clusters` for `[N, M]`, from models fitted to resampled students, with their spread."""
    sampled = from_clusters(values.mean(1), clusters)
    if values.shape[1] == 1:
        return sampled
    return _with_errors(sampled.value, sampled, from_replicates(values.mean(0)))


def holm_levels(p_values: np.ndarray) -> np.ndarray:
    """The level `[M]` at which Holm's method judges each of `M` tests.

    Tests after the first that fails keep its level, so an interval at its level excludes 0 exactly
    when Holm's method rejects.
    """
    order = np.argsort(p_values)
    levels = ALPHA / np.arange(len(order), 0, -1)
    failed = np.flatnonzero(p_values[order] >= levels)
    if len(failed):
        levels[failed[0] :] = levels[failed[0]]
    return levels[np.argsort(order)]


def verdicts(differences: Sequence[Interval]) -> np.ndarray:
    """By Holm's method, "better", "worse" or "unclear" for each; empty for `NOTHING`."""
    p_values = np.array([difference.p_value for difference in differences])
    tested, clear = np.isfinite(p_values), np.zeros(len(p_values), bool)
    clear[tested] = p_values[tested] < holm_levels(p_values[tested])
    ahead = np.array([difference.value > 0 for difference in differences])
    return np.select([~tested, ~clear, ahead], ["", "unclear", "better"], "worse")


def _with_errors(value: float, a: Interval, b: Interval) -> Interval:
    """Two independent errors, with Satterthwaite's degrees of freedom."""
    error, uncertain = float(np.hypot(a.error, b.error)), a.error**4 / a.df + b.error**4 / b.df
    return Interval(value, error, error**4 / uncertain if uncertain else a.df)
