import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.kernels.audit import correlation_influence, movement

influence = jax.jit(correlation_influence)


def draw(seed, count=200):
    rng = np.random.default_rng(seed)
    return np.float32(rng.normal(size=(3, 3)) + 2 * np.eye(3)) @ rng.random((3, count), np.float32)


def partial(x, y, z):
    precision = np.linalg.inv(np.cov([x, y, z]))
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


@pytest.mark.parametrize(
    ("action", "concepts", "correct", "expected"),
    [
        (0, [0, -1], True, (False, 0.2, 0.5 / 3)),
        (0, [0, -1], False, (True, 0.2, 0.5 / 3)),
        (1, [1, 0], True, (True, 0.1, 0.2)),
        (1, [0, 1], False, (False, 0.1, 0.2)),
        (2, [2, 3], True, (False, 0.0, 0.15)),
        (2, [0, 1, 2, 3], False, (False, 0.0, np.nan)),
    ],
)
def test_movement_has_known_values(action, concepts, correct, expected):
    before, after = jnp.full(4, 0.5), jnp.array([0.7, 0.4, 0.5, 0.1])
    found = movement(before, jnp.int32(action), after, jnp.array(concepts), jnp.bool_(correct))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@hypothesis.given(st.integers(0, 10_000))
def test_the_mean_influence_is_the_correlation(seed):
    x, y, z = draw(seed)
    assert influence(x, y).mean() == pytest.approx(np.corrcoef(x, y)[0, 1], abs=1e-4)
    assert influence(x, y, z).mean() == pytest.approx(partial(x, y, z), abs=1e-4)


def test_its_spread_is_the_jackknifes():
    data = draw(0, 500) ** 2
    left_out = np.array([partial(*np.delete(data, i, 1)) for i in range(500)])
    assert influence(*data).std() == pytest.approx(499 * left_out.std(), rel=0.05)


def test_a_constant_has_no_correlation_and_explains_nothing():
    (x, y, _), constant = draw(0), np.full(200, 0.3, np.float32)
    assert np.isnan(influence(constant, y)).all()
    np.testing.assert_allclose(influence(x, y, constant), influence(x, y), atol=1e-4)
