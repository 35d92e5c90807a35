"""Sparrow search (Xue and Shen 2020) from a chaotic start, over subsets of a fixed size.

A sparrow is `N` distinct positions among `count`, and a flock is `[M, N]`. `count` `[]` may be
traced, and is at least `N`.
"""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

Array = jax.Array
_State = tuple[Array, Array, Array]  # a flock, its fitness, and its latest moves


class Roles(NamedTuple):
    """How a flock divides in each round. Whoever neither scouts nor produces follows."""

    producers: Array | float = 0.3  # the share of the flock: the fittest that do not scout
    scouts: Array | float = 0.3  # each sparrow's chance
    safety: Array | float = 0.8  # a producer's chance to contract, and not to take fright


def chaotic_orbit(start: Array, steps: int) -> Array:
    """The iterates `[steps, ...]` of `x <- sin(2 / x)` after a nonzero `start` `[...]`."""
    return jax.lax.scan(lambda x, _: (jnp.sin(2 / x),) * 2, start, length=steps)[1]


def chaotic_flock(key: Array, population: int, length: int, count: Array | int) -> Array:
    """A flock `[population, length]`. Each column is one orbit, stretched over the positions."""
    seeds, luck = jnp.split(jax.random.uniform(key, (length + population,)), [length])
    places = (chaotic_orbit(0.1 + 0.9 * seeds, population) + 1) / 2 * (count - 1)
    return jax.vmap(settle, (0, 0, None))(places, luck, count)


def settle(places: Array, luck: Array, count: Array | int) -> Array:
    """Real `places` `[N]`, rounded and wrapped into range, with repeats replaced: a sparrow.

    The replacements are evenly spaced over the unused positions, from a start that `luck` `[]`, in
    [0, 1), picks.
    """
    chex.assert_rank([places, luck], [1, 0])
    at = jnp.round(places).astype(int) % count
    earlier = jnp.tri(len(at), k=-1, dtype=bool)
    repeat = jnp.any(earlier & (at == at[:, None]), 1)
    unused = jnp.maximum(count - jnp.sum(~repeat), 1)
    stride = unused // jnp.maximum(repeat.sum(), 1)
    nth = ((luck * unused).astype(int) + stride * jnp.sum(earlier & repeat, 1)) % unused
    # The nth unused position is n plus the used ones that have at most n unused below them.
    unused_below = at - jnp.sum(~repeat & (at < at[:, None]), 1)
    fresh = nth + jnp.sum(~repeat & (unused_below <= nth[:, None]), 1)
    return jnp.where(repeat, fresh, at)


def fly(flock: Array, values: Array, noise: Array, luck: Array, rounds: int, roles: Roles) -> Array:
    """Real places `[M, N]` after one round's moves, for a flock sorted by falling `values` `[M]`.

    `noise` `[M, N]` is standard normal. `luck` `[3, M]` is uniform in (0, 1): its rows decide who
    scouts, who takes fright, and the size of a move.
    """
    chex.assert_rank([flock, values, noise, luck], [2, 1, 2, 2])
    (population, length), x = flock.shape, 1.0 * flock
    scouting, alarm, size = luck[..., None]
    rank = jnp.arange(1.0, population + 1)[:, None]
    scouts = scouting < roles.scouts
    ahead = jnp.tri(population) @ ~scouts
    producers = ahead <= jnp.maximum(jnp.round(roles.producers * population), 1)

    produced = jnp.where(alarm < roles.safety, x * jnp.exp(-rank / (size * rounds)), x + noise)
    leader = produced[jnp.argmin(scouts)]
    starving = noise * jnp.exp(jnp.minimum((x[-1] - x) / rank**2, 12))
    following = leader + jnp.sum(jnp.sign(noise) * jnp.abs(x - leader), 1, keepdims=True) / length
    followed = jnp.where(rank > population / 2, starving, following)
    fleeing = x + (2 * size - 1) * jnp.abs(x - x[-1]) / (values[0] - values[-1] + 1e-3)
    scouted = jnp.where(rank == 1, fleeing, x[0] + noise * jnp.abs(x - x[0]))
    return jnp.where(scouts, scouted, jnp.where(producers, produced, followed))


def search(
    key: Array,
    fitness: Callable[[Array], Array],
    flock: Array,
    count: Array | int,
    rounds: int,
    roles: Roles = Roles(),
) -> tuple[Array, Array]:
    """The fittest sparrow seen `[N]`, and the best fitness from the start on, `[1 + rounds]`.

    `fitness` maps `[N]` to a finite `[]`. A sparrow keeps a move only if it becomes fitter.
    """

    # A move is judged in the next step, or XLA works it out again for each number `fitness` reads.
    def step(state: _State, draws: tuple[Array, Array]) -> tuple[_State, Array]:
        (flock, values, moved), (noise, luck) = state, draws
        found = jax.vmap(fitness)(moved)
        flock = jnp.where((found > values)[:, None], moved, flock)
        values, order = jax.lax.top_k(jnp.maximum(found, values), len(flock))
        places = fly(flock[order], values, noise, luck[:3], rounds, roles)
        moved = jax.vmap(settle, (0, 0, None))(places, luck[3], count)
        return (flock[order], values, moved), values[0]

    # Flat draws outside the loop compile and run several times faster on a CPU.
    (noise_key, luck_key), steps = jax.random.split(key), 1 + rounds
    noise = jax.random.normal(noise_key, (steps * flock.size,)).reshape(steps, *flock.shape)
    luck = jax.random.uniform(luck_key, (steps * 4 * len(flock),), minval=1e-7)
    start = flock, jnp.full(len(flock), -jnp.inf), flock
    (flock, _, _), curve = jax.lax.scan(step, start, (noise, luck.reshape(steps, 4, -1)))
    return flock[0], curve
