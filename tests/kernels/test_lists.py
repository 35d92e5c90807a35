import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance

from jaxtutor.kernels import lists

N, C = 6, 5


def several(strategy, count):
    return st.lists(strategy, min_size=count, max_size=count)


def mean(values):
    return np.mean(values) if len(values) else 0


@jax.jit
def measure(concepts, values, flagged, mask):
    return {
        "accuracy": lists.accuracy(values, 0.7, mask),
        "novelty": lists.novelty(concepts, flagged, mask),
        "diversity": lists.diversity(concepts, mask),
        "coverage": lists.coverage(concepts, flagged, mask),
        "smoothness": lists.smoothness(values, mask),
        "squared_step": lists.mean_squared_step(values),
        "spread": lists.mean_between(lists.euclidean_distances(concepts), np.array([4, 0, 3])),
    }


@given(
    several(st.sets(st.integers(0, C - 1), min_size=1, max_size=3), N),
    several(st.sampled_from([0, 0.2, 0.5, 0.9, 1]), N),
    several(st.booleans(), C),
    several(st.booleans(), N),
)
def test_the_metrics_match_dense_arithmetic(sets, values, flagged, mask):
    concepts = np.array([[*members, -1, -1][:3] for members in sets])
    q = np.array([[c in members for c in range(C)] for members in sets])
    values, flagged, mask = np.array(values, float), np.array(flagged), np.array(mask)
    pairs = itertools.combinations(1.0 * q[mask], 2)
    expected = {
        "accuracy": mean(1 - abs(0.7 - values[mask])),
        "novelty": mean([distance.jaccard(row, flagged) for row in q[mask]]),
        "diversity": mean([distance.cosine(*pair) for pair in pairs]),
        "coverage": mean(q[mask].any(0)[flagged]),
        "smoothness": 1 - abs(np.diff(values[mask])).sum() / max(mask.sum(), 1),
        "squared_step": np.mean(np.diff(np.sort(values)) ** 2),
        "spread": distance.pdist(1.0 * q[[4, 0, 3]]).mean(),
    }
    assert jax.device_get(measure(concepts, values, flagged, mask)) == pytest.approx(
        expected, abs=1e-6
    )


def test_without_a_mask_every_exercise_is_a_member():
    given = np.arange(N)[:, None] % 3, np.linspace(0, 1, N), np.arange(C) > 1
    found = measure(*given, None)
    assert [found[name] for name in ("diversity", "coverage", "smoothness")] == pytest.approx(
        [12 / 15, 1 / 3, 5 / 6]
    )
