import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from jaxtutor.kernels import diagnostics

seeds = st.integers(0, 10_000)


@given(seeds)
def test_correlation_matches_numpy(seed):
    a, b = np.random.default_rng(seed).random((2, 30, 6))
    x, y = (r[:, ::-1].cumsum(1) for r in (a, a + b))
    centred = np.corrcoef((x - x.mean(0)).ravel(), (y - y.mean(0)).ravel())[0, 1]
    pooled = np.corrcoef(x.ravel(), y.ravel())[0, 1]
    assert diagnostics.return_correlation(a, a + b) == pytest.approx(centred, abs=1e-4)
    assert diagnostics.return_correlation(a, a + b, False) == pytest.approx(pooled, abs=1e-4)


def test_centring_sees_through_the_steps_left():
    reward, noise = np.random.default_rng(0).uniform(0.6, 1, (2, 2000, 50))
    assert diagnostics.return_correlation(noise, reward, by_step=False) > 0.98
    assert abs(diagnostics.return_correlation(noise, reward)) < 0.05
    assert diagnostics.return_correlation(0.5 - reward, reward) == pytest.approx(-1, abs=1e-4)
    assert np.isnan(diagnostics.return_correlation(np.full_like(reward, 0.1), reward))


def test_overlap_by_hand():
    teacher = np.array([[0.7, 0.2, 0.06, 0.04]] * 3)
    preferences = np.array([[4.0, 3, 2, 1], [1, 2, 3, 4], [1, 4, 3, 2]])
    counts = np.array([[9, 3, 1, 0]] * 3)
    overlap = jax.jit(diagnostics.action_overlap, static_argnames="k")
    found = overlap(preferences.argmax(1), preferences, teacher, counts, k=2, rare_below=0.2)
    np.testing.assert_allclose(found, [0.8, 1 / 3, 1 / 3, 1 / 3, 0.5, 1 / 3], rtol=1e-6)


@given(seeds)
def test_similarity_matches_scipy(seed):
    p, q = np.random.default_rng(seed).dirichlet(np.ones(5), (2, 12))
    found = diagnostics.policy_similarity(p, q)
    assert found.distance == pytest.approx(jensenshannon(p, q, 2, axis=1).mean(), abs=1e-4)
    assert found.agreement == pytest.approx(np.mean(p.argmax(1) == q.argmax(1)))


def test_similarity_of_certain_policies():
    assert tuple(diagnostics.policy_similarity(np.eye(3), np.eye(3))) == (1, 0)
    assert tuple(diagnostics.policy_similarity(np.eye(3), np.eye(3)[[1, 2, 0]])) == (0, 1)


@pytest.mark.parametrize(
    ("low", "high", "sign", "flipped"),
    [
        ([1, 2], [3, 4], 1, False),
        ([-3, -4], [-1, -2], -1, False),
        ([1, -4], [3, -2], 0, True),
        ([1, -1], [3, 2], 0, False),
        ([1, np.nan], [3, np.nan], 0, False),
    ],
)
def test_cross_dataset(low, high, sign, flipped):
    assert tuple(diagnostics.cross_dataset(np.array(low), np.array(high))) == (sign, flipped)
