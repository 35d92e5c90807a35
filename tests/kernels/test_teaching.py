import jax
import numpy as np
import pytest

from jaxtutor.kernels import teaching

CONCEPTS = np.array([[5, -1], [0, -1], [1, 2], [3, -1]])
PAST, NONE = np.array([False, True, True, False]), np.zeros(4, bool)


@pytest.mark.parametrize(
    ("chosen", "last_right", "past", "expected"),
    [
        ([0, -1], False, PAST, -2),  # leaves the failed concepts; padding is not one of them
        ([4, -1], False, PAST, -2),  # even for a new one
        ([2, -1], False, PAST, 0),
        ([2, 4], False, PAST, 3),  # reviews and explores at once
        ([0, -1], True, PAST, 0),
        ([1, -1], True, PAST, 0),
        ([0, 4], True, PAST, 3),
        ([5, -1], True, PAST, 3),  # met only outside the past
        ([3, -1], True, PAST, 3),
        ([0, -1], False, NONE, 3),
    ],
)
def test_review_and_explore(chosen, last_right, past, expected):
    correct = np.array([False, not last_right, last_right, False])
    reward = jax.jit(teaching.review_and_explore)
    assert reward(np.array(chosen), CONCEPTS, correct, past, 2.0, 3.0) == expected


def test_smoothness():
    reward, difficulty = jax.jit(teaching.smoothness), np.array([0.0, 0.1, 0.5, 0.9])
    found = [reward(chosen, difficulty, PAST) for chosen in (0.5, 0.8, 0.2)]
    np.testing.assert_allclose(found, [0, -0.09, -0.09], atol=1e-6)
    assert reward(0.8, difficulty, NONE) == 0


@pytest.mark.parametrize(
    ("outcome", "past", "span", "share"),
    [
        (True, PAST, 1, 1),
        (True, PAST, 2, 1 / 2),
        (True, PAST, 5, 2 / 3),
        (False, PAST, 5, 1 / 3),
        (False, NONE, 5, 0),
    ],
)
def test_engagement(outcome, past, span, share):
    correct = np.array([True, True, False, True])
    found = jax.jit(teaching.engagement)(outcome, correct, past, 0.7, span)
    assert found == pytest.approx(1 - abs(0.7 - share))
