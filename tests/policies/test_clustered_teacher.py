import numpy as np

from jaxtutor.base import Observation
from jaxtutor.policies.clustered_teacher import Clustering


def test_it_gives_each_clusters_smoothed_counts():
    features = np.repeat(np.float32([[0, 0], [9, 9]]), [7, 17], 0)
    features += np.random.default_rng(0).normal(0, 0.1, features.shape)
    teacher = Clustering(clusters=2).fit(0, features, np.repeat([0, 1, 2], [7, 12, 5]), 3)
    for state, expected in (([1, 1], [0.8, 0.1, 0.1]), ([8, 8], [0.05, 0.65, 0.3])):
        seen = Observation(np.float32(state), np.zeros(3), -1, False, 0.0)
        np.testing.assert_allclose(np.exp(teacher.logits(seen)), expected, rtol=1e-5)
