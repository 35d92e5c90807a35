"""Temporal-difference targets."""

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

Array = jax.Array


def q_learning_target(
    reward: Array, discount: ArrayLike, next_values: Array, allowed: ArrayLike = True
) -> Array:
    """`reward + discount * max_a next_values[a]`, as `[...]`. No gradient flows through it.

    `reward` is `[...]`, and `discount` is `[]` or `[...]`, with 0 where an episode ends.
    `next_values` is `[..., A]`, and the maximum is over the actions that `allowed` marks, which
    broadcasts to that shape. A state that allows none is worth 0.
    """
    chex.assert_shape(reward, next_values.shape[:-1])
    best = jnp.where(allowed, next_values, -jnp.inf).max(-1)
    return jax.lax.stop_gradient(reward + discount * jnp.where(best == -jnp.inf, 0, best))
