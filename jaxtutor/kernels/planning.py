"""Searches for the best sequence of choices, where their order matters."""

from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def improve_path(
    worth: Callable[[Array], Array], path: Array, allowed: Array, passes: int
) -> Array:
    """`path` `[N]` after coordinate ascent on `worth`, which maps a path to a number.

    A step is an index into `allowed` `[M]` bool, or -1 for an empty one. Each pass goes from the
    last step to the first, so that an early step can prepare for the later ones. It is a local
    search: a full path never gets worse, and need not become the best.
    """
    chex.assert_rank([path, allowed], 1)
    options = jnp.arange(len(allowed))

    def revise(path: Array, step: Array) -> tuple[Array, None]:
        values = jax.vmap(lambda option: worth(path.at[step].set(option)))(options)
        return path.at[step].set(jnp.argmax(jnp.where(allowed, values, -jnp.inf))), None

    return jax.lax.scan(revise, path, jnp.tile(jnp.arange(len(path))[::-1], passes))[0]
