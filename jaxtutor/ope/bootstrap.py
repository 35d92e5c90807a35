"""Replicates of an estimate over resampled students."""

from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Array, PyTree, Target, Trajectory
from jaxtutor.learning.sweep import seed_keys, sweep


class Estimator(Protocol):
    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> PyTree:
        """An `Estimate`, or several by name."""


def resample(key: Array, cluster: Array) -> Array:
    """How often each episode `[N]` is drawn when whole clusters are drawn with replacement.

    `cluster` `[N]` numbers the clusters from 0, with no gaps.
    """
    count, slots = cluster.max() + 1, len(cluster)
    draws = jax.random.randint(key, (slots,), 0, count)
    return jnp.zeros(slots).at[draws].add(jnp.arange(slots) < count)[cluster]


def replicate(
    key: Array,
    estimator: Estimator,
    logged: Trajectory,
    target: Target,
    cluster: Array,
    num_actions: int,
) -> PyTree:
    """One fit on one resample. Pure: vmap it over keys. Equal keys pair two policies' estimates."""
    resample_key, fit_key = jax.random.split(key)
    return estimator.estimate(fit_key, logged, target, num_actions, resample(resample_key, cluster))


def bootstrap(
    key: Array,
    estimator: Estimator,
    logged: Trajectory,
    target: Target,
    students: np.ndarray,
    num_actions: int,
    replicates: int = 20,
) -> PyTree:
    """`replicate` over seeds, as `[replicates]`. `students` `[N]` says whose each episode is."""
    cluster = np.unique(students, return_inverse=True)[1]
    keys = (seed_keys(key, replicates),)
    return sweep(replicate, keys, estimator, logged, target, cluster, num_actions=num_actions)
