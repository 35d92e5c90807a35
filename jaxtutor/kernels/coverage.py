"""How well a list of `L` items covers `C` concepts.

`covers` is `[L, C]`: the chance, from 0 to 1, that each item covers each concept. A row of zeros is
padding.
"""

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def coverage(covers: Array) -> Array:
    """The chance `[C]` that at least one item covers each concept."""
    chex.assert_rank(covers, 2)
    return 1 - jnp.prod(1 - covers, 0)


def marginal_coverage(covers: Array) -> Array:
    """The `coverage` that the list would lose without each item, `[L, C]`."""
    chex.assert_rank(covers, 2)
    # The products above and below each item: dividing it out of the whole would fail at 1.
    missed = jnp.pad(1.0 - covers, ((1, 1), (0, 0)), constant_values=1)
    return covers * jax.lax.cumprod(missed[:-2]) * jax.lax.cumprod(missed[2:], reverse=True)


def expected_marginal_coverage(covers: Array, chance: Array | float) -> Array:
    """What each item adds `[L, C]` to a list that holds every other one with a `chance` below 1."""
    return covers * (1 - coverage(chance * covers)) / (1 - chance * covers)
