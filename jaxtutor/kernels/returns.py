"""Sums of rewards."""

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike


def returns_to_go(rewards: jax.Array) -> jax.Array:
    """The sum of each reward and all later ones: 1, 2, 3 gives 6, 5, 3. `[..., T]` to the same."""
    chex.assert_type(rewards, float)
    return jax.lax.cumsum(jnp.asarray(rewards), axis=rewards.ndim - 1, reverse=True)


def discounted_return(rewards: ArrayLike, discount: ArrayLike) -> jax.Array:
    """The discounted sum of `[..., T]`, as `[...]`, scaled so that `T` ones still sum to `T`."""
    factors = jnp.power(discount, jnp.arange(jnp.shape(rewards)[-1], dtype=float))
    return jnp.dot(rewards, factors) / factors.mean()
