"""Checks on a student model's beliefs. `C` counts concepts and `S` answers."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


class Movement(NamedTuple):
    wrong_direction: Array  # whether a right answer lowered the belief, or a wrong one raised it
    taught: Array  # the absolute change on the taught concept
    others: Array  # its mean over the concepts outside the answer; NaN if there are none


def movement(p_tm1: Array, a_tm1: Array, p_t: Array, concepts: Array, correct: Array) -> Movement:
    """How one answer moved the beliefs `[C]`.

    `concepts` `[K]`, padded with -1, are all of the answer's, and `a_tm1` is the one taught.
    """
    chex.assert_rank([p_tm1, a_tm1, concepts, correct], [1, 0, 1, 0])
    chex.assert_equal_shape([p_tm1, p_t])
    change = p_t - p_tm1
    outside = jnp.all(jnp.arange(len(change))[:, None] != concepts, -1)
    return Movement(
        wrong_direction=jnp.where(correct, change[a_tm1] < 0, change[a_tm1] > 0),
        taught=jnp.abs(change[a_tm1]),
        others=jnp.mean(jnp.abs(change), where=outside),
    )


def correlation_influence(x: Array, y: Array, control: Array | None = None) -> Array:
    """Values `[S]` whose mean is Pearson's correlation and whose spread gives its error.

    With `control`, the partial correlation: of what a straight line in it leaves of `x` and `y`.
    All three are `[S]`. NaN if `x` or `y` does not vary.
    """
    chex.assert_rank(x, 1)
    chex.assert_equal_shape([x, y] if control is None else [x, y, control])
    x, y = _standardised(x), _standardised(y)
    if control is not None:
        z = jnp.nan_to_num(_standardised(control))  # a constant explains nothing
        x, y = (_standardised(v - z * jnp.mean(v * z)) for v in (x, y))
    return x * y - jnp.mean(x * y) * ((x**2 + y**2) / 2 - 1)


def _standardised(x: Array) -> Array:
    shifted = jnp.subtract(x, x[0])  # makes a constant exactly zero, not rounding noise
    return (shifted - shifted.mean()) / shifted.std()
