"""A genetic algorithm on bit masks, in which tribes evolve apart and interbreed in alliances.

`G` tribes of `M` members with `P` genes are `[G, M, P]` bool. One tribe is the plain algorithm.
"""

from collections.abc import Callable
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

Array = jax.Array
_Tribes = tuple[Array, Array]  # with their fitness


class Chances(NamedTuple):
    """The chance that one attempt of each operator gives a child."""

    crossover: Array | float = 0.7
    mutation: Array | float = 1e-4
    alliance: Array | float = 0.3


def allies(tribes: int, generation: Array | int) -> Array:
    """Each tribe's ally `[tribes]` in a generation `[]`. One of an odd number rests, with itself.

    It is a round robin, so the pairs are always those that allied least often, then longest ago.
    """
    tribe, circle = jnp.arange(tribes), tribes - 1 + tribes % 2
    odd_one = generation % circle
    ally = jnp.where(tribe == circle, odd_one, (2 * odd_one - tribe) % circle)
    return jnp.where((tribe == odd_one) & (circle < tribes), circle, ally)


def cross(left: Array, right: Array, luck: Array) -> Array:
    """The head of `left` and tail of `right`, both `[..., P]`, cut by `luck` `[...]` in [0, 1)."""
    genes = left.shape[-1]
    return jnp.where(jnp.arange(genes) <= _pick(luck, genes - 1)[..., None], left, right)


def mutate(parents: Array, luck: Array) -> Array:
    """`parents` `[..., P]`, each with the one bit flipped that `luck` `[...]` in [0, 1) picks."""
    genes = parents.shape[-1]
    return parents ^ (jnp.arange(genes) == _pick(luck, genes)[..., None])


def evolve(
    key: Array,
    fitness: Callable[[Array], Array],
    tribes: Array,
    generations: int,
    offspring: int,
    chances: Chances = Chances(),
) -> tuple[Array, Array, Array]:
    """The fittest mask `[P]`, the last `tribes`, and each one's best fitness `[generations, G]`.

    In a generation each tribe makes `offspring` attempts at crossover and at mutation, and keeps
    its fittest. It then makes as many at crossing with its ally, and keeps its fittest again.
    Parents are drawn uniformly. `fitness` maps `[P]` to a finite `[]`.
    """
    chex.assert_rank(tribes, 3)
    count, members, _ = tribes.shape
    own, evaluate = jnp.arange(count), jax.vmap(jax.vmap(fitness))

    def parents(tribes: Array, tribe: Array, luck: Array) -> Array:
        return tribes[tribe[:, None], _pick(luck, members)]

    def select(tribes: Array, values: Array, children: Array, born: Array) -> _Tribes:
        found = jnp.where(born, evaluate(children), -jnp.inf)
        values, kept = jax.lax.top_k(jnp.concatenate([values, found], 1), members)
        return jnp.concatenate([tribes, children], 1)[own[:, None], kept], values

    def step(state: _Tribes, given: tuple[Array, Array]) -> tuple[_Tribes, Array]:
        (tribes, values), (generation, luck) = state, given
        birth, mother, father, gene = luck.reshape(4, 3, count, offspring)  # for three operators

        crossed = cross(parents(tribes, own, mother[0]), parents(tribes, own, father[0]), gene[0])
        mutated = mutate(parents(tribes, own, mother[1]), gene[1])
        born = jnp.concatenate([birth[0] < chances.crossover, birth[1] < chances.mutation], 1)
        tribes, values = select(tribes, values, jnp.concatenate([crossed, mutated], 1), born)

        ally = allies(count, generation)
        mixed = cross(parents(tribes, own, mother[2]), parents(tribes, ally, father[2]), gene[2])
        born = (birth[2] < chances.alliance) & (ally != own)[:, None]
        tribes, values = select(tribes, values, mixed, born)
        return (tribes, values), values[:, 0]

    # Flat draws outside the loop compile several times faster on a CPU.
    luck = jax.random.uniform(key, (generations * 12 * count * offspring,)).reshape(generations, -1)
    start = tribes, evaluate(tribes)
    (tribes, values), curve = jax.lax.scan(step, start, (jnp.arange(generations), luck))
    return tribes[values[:, 0].argmax(), 0], tribes, curve


def resize(fitness: Callable[[Array], Array], mask: Array, usable: Array, count: int) -> Array:
    """`mask` `[P]` with `count` of the `usable` `[P]` bits set, or all of them if there are fewer.

    It drops or adds one bit at a time: the one that leaves the highest `fitness`.
    """
    chex.assert_equal_shape([mask, usable])

    def step(mask: Array, _: None) -> tuple[Array, None]:
        movable = usable & jnp.where(mask, mask.sum() > count, mask.sum() < count)
        neighbours = mask ^ jnp.eye(len(mask), dtype=bool)
        best = jnp.where(movable, jax.vmap(fitness)(neighbours), -jnp.inf).argmax()
        return jnp.where(movable.any(), neighbours[best], mask), None

    return jax.lax.scan(step, mask & usable, length=max(count, len(mask) - count))[0]


def _pick(luck: Array, count: int) -> Array:
    return jnp.floor(luck * count).astype(int)
