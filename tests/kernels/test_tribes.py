import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.kernels import tribes

# Tribe g starts with only the genes 3g to 3g + 2, one in each member.
HOME = np.repeat(np.eye(4, dtype=bool), 3, 1)
START = np.eye(12, dtype=bool).reshape(4, 3, 12).repeat(4, 1)
ALIKE = np.ones(12)


@jax.jit
def evolve(chances, worth):
    return tribes.evolve(jax.random.key(0), lambda mask: mask @ worth, START, 80, 8, chances)


@jax.jit
def resize(mask, usable):
    return tribes.resize(lambda bits: bits @ np.array([1.0, 3, 2, 4, 9]), mask, usable, 2)


@pytest.mark.parametrize("count", [1, 4, 5, 6])
def test_allies_are_those_that_met_least_often_then_longest_ago(count):
    schedule = jax.jit(jax.vmap(lambda generation: tribes.allies(count, generation)))
    met = dict.fromkeys(itertools.combinations(range(count), 2), (0, -1))
    for generation, ally in enumerate(np.array(schedule(np.arange(12)))):
        assert (ally[ally] == np.arange(count)).all()
        pairs = [pair for pair in enumerate(ally.tolist()) if pair[0] < pair[1]]
        assert len(pairs) == count // 2
        assert all(met[pair] == min(met.values()) for pair in pairs)
        met |= {pair: (met[pair][0] + 1, generation) for pair in pairs}


def test_crossover_cuts_once_and_mutation_flips_one_bit():
    ones, luck = np.ones((3, 4), bool), jnp.array([0.0, 0.5, 0.99])
    np.testing.assert_array_equal(tribes.cross(ones, ~ones, luck), np.tri(3, 4))
    np.testing.assert_array_equal(tribes.mutate(ones, luck), 1 - np.eye(4)[[0, 2, 3]])


def test_genes_cross_between_tribes_only_through_alliances():
    _, apart, _ = evolve(tribes.Chances(0.7, 0.0, 0.0), ALIKE)
    assert (apart[:, 0].sum(1) > 1).all() and not (apart & ~HOME[:, None]).any()
    _, allied, curve = evolve(tribes.Chances(0.7, 0.0, 0.3), ALIKE)
    assert (allied[:, 0] & ~HOME).any(1).all() and curve[-1].min() > 3


def test_nothing_is_born_without_a_chance():
    np.testing.assert_array_equal(evolve(tribes.Chances(0.0, 0.0, 0.0), ALIKE)[1], START)


def test_the_best_fitness_never_falls_and_rises_to_the_optimum():
    worth = np.random.default_rng(0).normal(size=12)
    best, _, curve = evolve(tribes.Chances(0.7, 0.5, 0.3), worth)
    assert (np.diff(curve, axis=0) >= 0).all()
    np.testing.assert_array_equal(best, worth > 0)
    assert curve[-1].max() == pytest.approx(worth.clip(0).sum())


@pytest.mark.parametrize(
    ("mask", "usable", "expected"),
    [("11111", "11110", "01010"), ("10000", "11110", "10010"), ("00001", "00100", "00100")],
)
def test_resizing_drops_the_worst_or_adds_the_best(mask, usable, expected):
    mask, usable, expected = (np.array(list(bits)) == "1" for bits in (mask, usable, expected))
    np.testing.assert_array_equal(resize(mask, usable), expected)
