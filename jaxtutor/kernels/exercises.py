"""Arithmetic on exercises as sets of concepts, without the dense exercise-by-concept matrix.

`concepts` is `[..., K]`, padded with -1 after at least one concept. It stands for rows `q` of that
matrix.
"""

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def multi_hot(concepts: Array, num_concepts: int) -> Array:
    """The rows `q` themselves, `[..., C]`."""
    return jax.nn.one_hot(concepts, num_concepts).sum(-2)


def sum_over(values: Array, concepts: Array) -> Array:
    """`q . values` for `values` `[C]`, as `[...]`."""
    chex.assert_rank(values, 1)
    return jnp.sum(jnp.asarray(values)[concepts], -1, where=concepts >= 0)


def mean_over(values: Array, concepts: Array) -> Array:
    """The mean of `values` `[C]` over each exercise's concepts, `[...]`."""
    return sum_over(values, concepts) / (concepts >= 0).sum(-1)


def success_chance(mastery: Array, concepts: Array) -> Array:
    """The product of `mastery` `[C]` over each exercise's concepts, `[...]`."""
    chex.assert_rank(mastery, 1)
    return jnp.where(concepts >= 0, jnp.asarray(mastery)[concepts], 1).prod(-1)


def cosine_to(vector: Array, concepts: Array) -> Array:
    """The cosine `[...]` between each `q` and `vector` `[C]`; 0 for a zero vector."""
    lengths = jnp.sqrt((concepts >= 0).sum(-1) * jnp.sum(vector**2))
    return sum_over(vector, concepts) / jnp.maximum(lengths, 1e-12)


def shared_concepts(concepts: Array) -> Array:
    """`q_i . q_j` for each pair of `[P, K]`, as `[P, P]`. The diagonal holds the sets' sizes."""
    chex.assert_rank(concepts, 2)
    left, right = concepts[:, None, :, None], concepts[None, :, None, :]
    return jnp.sum((left == right) & (left >= 0), (2, 3), float)


def tally(concepts: Array, weights: Array, num_concepts: int) -> Array:
    """`sum_t weights_t q_t` for `[T, K]` and `[T]`, as `[C]`: counts, if the weights are a mask."""
    chex.assert_equal_shape_prefix([concepts, weights], 1)
    return jnp.zeros(num_concepts).at[concepts].add((concepts >= 0) * weights[:, None] * 1.0)
