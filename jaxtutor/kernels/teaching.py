"""Rewards for three teaching objectives (Huang et al. 2019), each `[]`, for setting one exercise.

Sets of concepts are padded with -1. `past` `[T]` marks the student's earlier answers, in order.
"""

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

Array = jax.Array


def review_and_explore(
    chosen: Array,
    concepts: Array,
    correct: Array,
    past: Array,
    penalty: ArrayLike,
    bonus: ArrayLike,
) -> Array:
    """`-penalty` for leaving all concepts of a wrong last answer; else `bonus` for a new concept.

    `chosen` `[K]` holds the exercise's concepts. `concepts` `[T, K]` and `correct` `[T]` describe
    the answers.
    """
    chex.assert_equal_shape_prefix([concepts, correct, past], 1)
    last, real = _last(past), chosen >= 0
    met = (chosen[:, None, None] == concepts).any(-1)  # [K, T]
    abandons = past.any() & ~correct[last] & ~jnp.any(real & met[:, last])
    explores = jnp.any(real & ~(met & past).any(-1))
    return jnp.where(abandons, jnp.negative(penalty), jnp.where(explores, bonus, 0.0))


def smoothness(chosen: Array, difficulty: Array, past: Array) -> Array:
    """Minus the squared step from the last of `difficulty` `[T]` to `chosen` `[]`; 0 at first."""
    chex.assert_equal_shape([difficulty, past])
    return jnp.where(past.any(), -((chosen - difficulty[_last(past)]) ** 2), 0.0)


def engagement(outcome: Array, correct: Array, past: Array, goal: ArrayLike, span: int) -> Array:
    """`1 - |goal - share right|` over the latest `span` answers, of which `outcome` is the last.

    `correct` is `[T]`, and `past` marks an unbroken stretch of it.
    """
    chex.assert_equal_shape([correct, past])
    recent = past & (jnp.arange(len(past)) > _last(past) + 1 - span)
    return 1 - jnp.abs(goal - (jnp.sum(correct & recent) + outcome) / (recent.sum() + 1))


def _last(past: Array) -> Array:
    return jnp.max(jnp.arange(len(past)) * past)
