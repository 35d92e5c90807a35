import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.kernels import exercises, gain

BEFORE, AFTER = np.array([0.2, 0.4, 0.6, 0.9]), np.array([0.6, 0.3, 0.4, 1.0])


def test_hand_cases():
    assert float(
        gain.weighted_cognitive_gain(BEFORE, AFTER, np.array([3, 0, 0, 1.0]))
    ) == pytest.approx(0.325)
    assert float(gain.tga(BEFORE, AFTER, np.array([True, False, True, False]))) == pytest.approx(
        0.1
    )
    assert float(jax.jit(gain.gpp)(BEFORE, AFTER)) == pytest.approx(0.15)
    assert np.isnan(gain.gpp(BEFORE, AFTER, threshold=0.1))


def test_the_count_has_no_floor_and_needs_room():
    before, after, ones = np.array([0.9, 0.9, 0.9, 0.1]), np.full(4, 0.1), np.ones(4)
    assert gain.normalised_count(before, after, ones) == -3
    assert gain.normalised_count(before, ones, ones) == 1
    assert np.isnan(gain.normalised_count(ones, after, ones))


@given(st.integers(0, 10**6))
def test_gains_add_up_along_a_path_whatever_the_weights_scale(seed):
    a, b, c, weights = np.random.default_rng(seed).random((4, 6))
    steps = gain.weighted_cognitive_gain(a, b, weights) + gain.weighted_cognitive_gain(
        b, c, 7 * weights
    )
    assert float(steps) == pytest.approx(np.average(c - a, weights=weights), abs=1e-6)


@given(st.integers(0, 10**6))
def test_concept_sets_act_as_rows_of_the_dense_matrix(seed):
    rng = np.random.default_rng(seed)
    sets = np.array([rng.permutation(5)[:3] for _ in range(4)])
    sets[np.arange(3) > rng.integers(3, size=(4, 1))] = -1
    q, values = (sets[..., None] == np.arange(5)).any(1) * 1.0, rng.random(5)
    found = [
        (exercises.multi_hot(sets, 5), q),
        (exercises.mean_over(values, sets), q @ values / q.sum(1)),
        (exercises.success_chance(values, sets), np.prod(values**q, 1)),
        (exercises.cosine_to(values, sets), q @ values / np.sqrt(q.sum(1) * (values @ values))),
        (exercises.shared_concepts(sets), q @ q.T),
        (exercises.tally(sets, values[:4], 5), values[:4] @ q),
    ]
    for ours, dense in found:
        np.testing.assert_allclose(ours, dense, atol=1e-6)
