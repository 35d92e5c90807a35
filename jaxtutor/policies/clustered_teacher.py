"""The published estimate of a log's teacher: smoothed action counts in clusters of states."""

import jax.numpy as jnp
import numpy as np
from flax import struct
from scipy.cluster import vq

from jaxtutor.base import Array, Observation, rate, size
from jaxtutor.policies.baselines import Memoryless


class ClusteredTeacher(Memoryless):
    """Implements `base.Policy`."""

    centres: Array  # [K, F]
    chances: Array  # [K, C]

    def logits(self, observation: Observation) -> Array:
        nearest = jnp.sum((self.centres - observation.features) ** 2, -1).argmin()
        return jnp.log(jnp.asarray(self.chances)[nearest])


class Clustering(struct.PyTreeNode):
    """The settings of the fit."""

    clusters: int = size(64)
    smoothing: float = rate(1.0, low=1e-6)  # added to every count

    def fit(
        self, seed: int, features: np.ndarray, action: np.ndarray, num_actions: int
    ) -> ClusteredTeacher:
        """k-means on `features` `[S, F]`, then counts of `action` `[S]`. Runs on the host."""
        guess = np.random.default_rng(seed).permutation(len(features))[: self.clusters]
        centres = vq.kmeans(features, features[guess], thresh=1e-3)[0]
        counts = np.full((len(centres), num_actions), self.smoothing, np.float32)
        np.add.at(counts, (vq.vq(features, centres)[0], action), 1)
        return ClusteredTeacher(centres, counts / counts.sum(1, keepdims=True))
