"""Simulated annealing (Kirkpatrick et al. 1983) over subsets of a fixed size."""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


class _Walk(NamedTuple):
    chosen: Array
    spare: Array
    value: Array
    best: Array
    best_value: Array


def cooling_schedule(
    start: Array | float, cooling: Array | float, levels: int, proposals: int
) -> Array:
    """Temperatures `[levels * proposals]`: each level's is `cooling` times the one before."""
    return jnp.repeat(start * cooling ** jnp.arange(levels), proposals)


def anneal(
    key: Array, fitness: Callable[[Array], Array], chosen: Array, spare: Array, temperatures: Array
) -> tuple[Array, Array]:
    """The fittest subset seen `[N]` (the earliest of equals), and the walk's fitness `[S]`.

    The walk starts at the items `chosen` `[N]`. For each of `temperatures` `[S]` it proposes to
    swap one for one of `spare` `[M]`, which ends in any number of -1 for padding. A swap is taken
    with chance `min(1, exp(change in fitness / temperature))`. `fitness` maps `[N]` to `[]`.
    """
    chex.assert_rank([chosen, spare, temperatures], 1)
    luck = jax.random.uniform(key, (3 * len(temperatures),)).reshape(3, -1)
    spare = jnp.append(spare, -1)  # so that it can be indexed even if there is none
    leaving = (luck[0] * len(chosen)).astype(int)
    entering = (luck[1] * (spare >= 0).sum()).astype(int)
    # A fall is below this exponential draw with just the chance above.
    bearable = -temperatures * jnp.log1p(-luck[2])

    def step(walk: _Walk, draws: tuple[Array, Array, Array]) -> tuple[_Walk, Array]:
        out, into, fall = draws
        proposal = jnp.where(jnp.arange(len(chosen)) == out, walk.spare[into], walk.chosen)
        value = fitness(proposal)
        taken = (walk.spare[into] >= 0) & (walk.value - value <= fall)
        record = taken & (value > walk.best_value)
        walk = _Walk(
            jnp.where(taken, proposal, walk.chosen),
            jnp.where(taken & (jnp.arange(len(spare)) == into), walk.chosen[out], walk.spare),
            jnp.where(taken, value, walk.value),
            jnp.where(record, proposal, walk.best),
            jnp.where(record, value, walk.best_value),
        )
        return walk, walk.value

    value = fitness(chosen)
    start = _Walk(chosen, spare, value, chosen, value)
    walk, values = jax.lax.scan(step, start, (leaving, entering, bearable))
    return walk.best, values
