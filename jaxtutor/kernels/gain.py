"""How much a path taught one student: UniER's Weighted Cognitive Gain, and the older count.

`m_tm1` and `m_t` are mastery `[C]` before and after a path of any length.
"""

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def weighted_cognitive_gain(m_tm1: Array, m_t: Array, weights: Array) -> Array:
    """Eq. 7: the change in mastery, averaged with `weights` `[C]`. NaN if they are all 0."""
    chex.assert_rank(m_tm1, 1)
    chex.assert_equal_shape([m_tm1, m_t, weights])
    return jnp.sum(weights * (m_t - m_tm1)) / jnp.sum(weights)


def tga(m_tm1: Array, m_t: Array, targets: Array) -> Array:
    """Targeted Goal Achievement: the mean gain on `targets` `[C]` bool."""
    return weighted_cognitive_gain(m_tm1, m_t, targets)


def gpp(m_tm1: Array, m_t: Array, threshold: float = 0.5) -> Array:
    """Global Proficiency Promotion: the mean gain on what began below `threshold`."""
    return weighted_cognitive_gain(m_tm1, m_t, m_tm1 < threshold)


def normalised_count(m_tm1: Array, m_t: Array, weights: Array, threshold: float = 0.5) -> Array:
    """The weight that came to pass `threshold`, over the weight that had not. NaN if none had not.

    It is at most 1, and has no lower bound of -1.
    """
    before, after = 1.0 * (m_tm1 >= threshold), 1.0 * (m_t >= threshold)
    room = weighted_cognitive_gain(before, jnp.ones_like(before), weights)
    return weighted_cognitive_gain(before, after, weights) / jnp.where(room > 0, room, jnp.nan)
