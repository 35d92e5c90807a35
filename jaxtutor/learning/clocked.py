"""Training whose objective changes as it goes, in one compiled loop."""

import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Metrics, PyTree
from jaxtutor.learning.loop import Learner, TrainState


class Clocked(struct.PyTreeNode):
    """Gives `learner` the pair of the data and the number of steps taken, in place of the data."""

    learner: Learner

    def init(self, key: Array, data: PyTree) -> TrainState:
        return self.learner.init(key, (data, jnp.int32(0)))

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        return self.learner.step(key, state, (data, state.step))
