import jax
import jax.numpy as jnp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.kernels import sparrow

settle = jax.jit(sparrow.settle)


@given(
    st.lists(st.integers(-8, 8) | st.integers(-(10**6), 10**6), min_size=5, max_size=5),
    st.sampled_from([0.0, 0.4, 1 - 2.0**-23]),
    st.integers(5, 12),
)
def test_settling_keeps_each_first_position_and_replaces_the_repeats(places, luck, count):
    found = settle(np.array(places) + 0.25, luck, count).tolist()
    assert len(set(found)) == 5 and set(found) <= set(range(count))
    wrapped = [place % count for place in places]
    assert all(found[wrapped.index(place)] == place for place in wrapped)


def test_the_orbit_follows_the_map():
    first = np.sin(2 / 0.7)
    expected = [first, np.sin(2 / first), np.sin(2 / np.sin(2 / first))]
    np.testing.assert_allclose(sparrow.chaotic_orbit(np.float32(0.7), 3), expected, atol=1e-3)


def test_each_role_moves_by_its_equation():
    x = np.array([[4, 9], [10, 2], [6, 7], [1, 12], [8, 3], [5, 0], [2, 11], [7, 6]])
    noise, values = np.random.default_rng(0).normal(size=x.shape), np.linspace(3, 1, 8)
    # Sparrows 0 and 5 scout, 1 and 2 produce, and 2 takes fright.
    luck = np.array([[0.1, 0.9, 0.9, 0.9, 0.9, 0.1, 0.9, 0.9], np.arange(8) * 0.45 % 1, [0.8] * 8])
    leader = x[1] * np.exp(-2 / (0.8 * 10))
    expected = noise * np.exp((x[7] - x) / np.arange(1, 9)[:, None] ** 2)  # the worse half
    expected[:4] = [
        x[0] + 0.6 * abs(x[0] - x[7]) / 2,
        leader,
        x[2] + noise[2],
        leader + np.mean(np.sign(noise[3]) * abs(x[3] - leader)),
    ]
    expected[5] = x[0] + noise[5] * abs(x[5] - x[0])
    found = jax.jit(sparrow.fly)(x, values, noise, luck, 10, sparrow.Roles(producers=0.25))
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_the_best_fitness_never_falls_and_rises_to_the_optimum():
    worth = np.random.default_rng(0).permutation(24).astype(np.float32)
    worth[20:] = 99  # beyond `count`

    @jax.jit
    def run(key, count):
        flock = sparrow.chaotic_flock(key, 16, 4, count)
        return flock, *sparrow.search(key, lambda at: jnp.array(worth)[at].sum(), flock, count, 400)

    flock, best, curve = jax.device_get(run(jax.random.key(0), 20))
    assert all(len(set(row)) == 4 for row in flock) and len(np.unique(flock)) > 15
    assert (np.diff(curve) >= 0).all()
    assert worth[flock].sum(1).max() == curve[0] < curve[-1] == worth[best].sum()
    assert set(best) == set(np.argsort(worth[:20])[-4:])
