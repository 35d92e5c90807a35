import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.kernels import annealing

GAINS = np.random.default_rng(0).normal(size=(9, 9)).astype(np.float32)
SCHEDULE = np.geomspace(3, 0.3, 1000, dtype=np.float32)


@jax.jit
def walks(gains, spare, temperatures):
    def walk(key):
        return annealing.anneal(
            key, lambda at: gains[at[:, None], at].sum(), jnp.arange(3), spare, temperatures
        )

    return jax.vmap(walk)(jax.random.split(jax.random.key(0), 16))


@pytest.mark.parametrize("count", [3, 5, 9])
def test_it_finds_the_exhaustive_optimum_and_never_takes_padding(count):
    spare = np.where(np.arange(3, 9) < count, np.arange(3, 9), -1)
    subsets = itertools.combinations(range(count), 3)
    optimum = max(subsets, key=lambda at: GAINS[np.ix_(at, at)].sum())
    assert (np.sort(walks(GAINS, spare, SCHEDULE)[0]) == optimum).all()


def test_a_frozen_walk_never_falls():
    assert (np.diff(walks(GAINS, np.arange(3, 9), 0 * SCHEDULE)[1]) >= 0).all()


def test_a_walk_at_one_temperature_follows_the_boltzmann_distribution():
    # Half of the 20 subsets of six items hold item 0, which is worth 1.
    gains = np.diag(np.arange(9) == 0).astype(np.float32)
    _, values = walks(gains, np.array([3, 4, 5, -1, -1, -1]), np.full_like(SCHEDULE, 2))
    assert np.mean(values) == pytest.approx(1 / (1 + np.exp(-1 / 2)), abs=0.025)


def test_the_schedule_cools_between_levels():
    np.testing.assert_allclose(annealing.cooling_schedule(8.0, 0.5, 3, 2), [8, 8, 4, 4, 2, 2])
