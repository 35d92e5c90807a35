"""A stochastic policy with a finite memory, so that its value can be computed exactly."""

import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Observation


class Controller(struct.PyTreeNode):
    """Implements `base.Policy`. It sees only actions and answers, and starts in memory 0."""

    chances: Array  # [M, A] of each action, in each memory
    moves: Array  # [M, A, 2] the memory after an action and a wrong or right answer

    def start(self, key: Array, history: Interactions, observation: Observation) -> Array:
        return jnp.int32(-1)

    def step(self, key: Array, carry: Array, observation: Observation) -> tuple[Array, Decision]:
        moved = jnp.asarray(self.moves)[carry, observation.action, observation.correct.astype(int)]
        memory = jnp.where(carry < 0, 0, moved)
        chances = jnp.asarray(self.chances)[memory]
        return memory, Decision(jnp.log(chances), chances, memory.astype(float))
