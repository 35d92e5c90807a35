"""Measures of one list of `N` exercises. For each of the five metrics, higher is better.

`concepts` is `[N, K]`, as in `kernels.exercises`. `mask` `[N]` marks the members of the list, and
all are members without it. A mean over nothing is 0.
"""

import chex
import jax
import jax.numpy as jnp

from jaxtutor.kernels.exercises import multi_hot, shared_concepts, sum_over

Array = jax.Array


def accuracy(values: Array, target: Array | float, mask: Array | None = None) -> Array:
    """The mean of `1 - |target - value|` over chances or difficulties `[N]`, as `[]`."""
    return mean(1 - jnp.abs(target - values), mask)


def novelty(concepts: Array, known: Array, mask: Array | None = None) -> Array:
    """The mean Jaccard distance `[]` from an exercise's concepts to the `known` ones `[C]`."""
    both = sum_over(1.0 * known, concepts)
    return mean(1 - both / ((concepts >= 0).sum(-1) + known.sum() - both), mask)


def diversity(concepts: Array, mask: Array | None = None) -> Array:
    """The mean of `1 - cos` over pairs of exercises, `[]`."""
    weights = _weights(concepts, mask)
    pairs = weights.sum() * (weights.sum() - 1)
    return weights @ cosine_distances(concepts) @ weights / jnp.maximum(pairs, 1)


def coverage(concepts: Array, weak: Array, mask: Array | None = None) -> Array:
    """The share `[]` of the `weak` concepts `[C]` that the list touches."""
    return mean(_weights(concepts, mask) @ multi_hot(concepts, len(weak)) > 0, weak)


def smoothness(values: Array, mask: Array | None = None) -> Array:
    """1 minus the `total_step` of `values` `[N]` divided by the list's length, `[]`."""
    return 1 - total_step(values, mask) / jnp.maximum(_weights(values, mask).sum(), 1)


def total_step(values: Array, mask: Array | None = None) -> Array:
    """The sum `[]` of absolute changes in `values` `[N]` from each member to the next."""
    chex.assert_rank(values, 1)
    place, member = jnp.arange(len(values)), _weights(values, mask) > 0
    previous = jnp.where(member & (place < place[:, None]), place, -1).max(1)
    steps = jnp.abs(values - jnp.asarray(values)[previous])
    return jnp.sum(steps, where=member & (previous >= 0))


def mean_squared_step(values: Array) -> Array:
    """The mean squared change `[]` between neighbours once `values` `[N]` are sorted."""
    chex.assert_rank(values, 1)
    # Comparing all pairs of a short list is faster than XLA's sort on a CPU.
    place, rise = jnp.arange(len(values)), values - values[:, None]
    later = (rise > 0) | ((rise == 0) & (place > place[:, None]))
    steps = jnp.where(later, rise, jnp.inf).min(1)
    return jnp.sum(steps**2, where=steps < jnp.inf) / max(len(values) - 1, 1)


def cosine_distances(concepts: Array) -> Array:
    """`1 - cos(q_i, q_j)` for each pair, `[N, N]`."""
    shared = shared_concepts(concepts)
    return 1 - shared / jnp.sqrt(jnp.outer(shared.diagonal(), shared.diagonal()))


def euclidean_distances(concepts: Array) -> Array:
    """`|q_i - q_j|` for each pair, `[N, N]`."""
    shared = shared_concepts(concepts)
    return jnp.sqrt(shared.diagonal() + shared.diagonal()[:, None] - 2 * shared)


def mean_between(distances: Array, chosen: Array) -> Array:
    """The mean `[]` of a pool's symmetric `distances` `[P, P]` over pairs of `chosen` `[N]`."""
    chex.assert_rank([distances, chosen], [2, 1])
    # Searches spend most of their time here, and a flat, unchecked gather halves it.
    pairs = jnp.ravel(distances).at[chosen[:, None] * len(distances) + chosen]
    total = pairs.get(mode="promise_in_bounds", wrap_negative_indices=False).sum()
    return total / max(len(chosen) * (len(chosen) - 1), 1)


def mean(values: Array, mask: Array | None = None) -> Array:
    """The mean `[]` of `values` `[N]` over the members."""
    chex.assert_rank(values, 1)
    weights = _weights(values, mask)
    return jnp.sum(values, where=weights > 0) / jnp.maximum(weights.sum(), 1)


def _weights(items: Array, mask: Array | None) -> Array:
    return jnp.ones(len(items)) if mask is None else jnp.asarray(mask, float)
