"""Rewards for one teaching step.

All share one signature, so any function like them plugs into the world model:

    p_tm1:      [C] believed chance of a right answer, before the step
    a_tm1:      []  the concept taught
    p_t:        [C] the same belief, after the answer
    neighbours: [C] bool, the taught concept and its siblings, or else its successors
"""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp

Array = jax.Array
Reward = Callable[[Array, Array, Array, Array], Array]


def imm(p_tm1: Array, a_tm1: Array, p_t: Array, neighbours: Array) -> Array:
    """Immediate correctness: the chance of a right answer on the taught concept."""
    _check(p_tm1, a_tm1, p_t, neighbours)
    return p_tm1[a_tm1]


def sib_mean(p_tm1: Array, a_tm1: Array, p_t: Array, neighbours: Array) -> Array:
    """The chance of a right answer, averaged over the neighbourhood."""
    _check(p_tm1, a_tm1, p_t, neighbours)
    return jnp.mean(p_tm1, where=neighbours)


def pf_diff(
    p_tm1: Array, a_tm1: Array, p_t: Array, neighbours: Array, p_star: float = 0.5
) -> Array:
    """Productive failure: minus the distance from the desired chance of success, `p_star`."""
    return -jnp.abs(imm(p_tm1, a_tm1, p_t, neighbours) - p_star)


def pfl_gain(p_tm1: Array, a_tm1: Array, p_t: Array, neighbours: Array) -> Array:
    """Preparation for future learning: the mean change of belief over the neighbourhood, or 0."""
    _check(p_tm1, a_tm1, p_t, neighbours)
    return jnp.sum(p_t - p_tm1, where=neighbours) / jnp.maximum(neighbours.sum(), 1)


def mopo(reward: Array, uncertainty: Array, penalty: Array | float) -> Array:
    """The pessimistic reward of MOPO (Yu et al. 2020). The first two have one shape."""
    chex.assert_equal_shape([reward, uncertainty])
    return reward - penalty * uncertainty


def _check(p_tm1: Array, a_tm1: Array, p_t: Array, neighbours: Array) -> None:
    chex.assert_rank([p_tm1, a_tm1], [1, 0])
    chex.assert_equal_shape([p_tm1, p_t, neighbours])
