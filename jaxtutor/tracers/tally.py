"""The simplest tracer: a smoothed share of right answers on each concept. It serves in checks."""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Curriculum, Interactions, PyTree
from jaxtutor.kernels.exercises import mean_over, multi_hot
from jaxtutor.tracers.base import Trainable, Training


class Tally(Trainable):
    """Its state is the wrong and right answers on each concept, `[2, C]`, starting from 1 each."""

    training: Training = Training()

    def init(self, key: Array, curriculum: Curriculum) -> PyTree:
        return {"log_prior": jnp.zeros((2, curriculum.num_concepts))}

    def start(self, params: PyTree, curriculum: Curriculum) -> Array:
        return jnp.exp(params["log_prior"])

    def observe(
        self, params: PyTree, curriculum: Curriculum, state: Array, answer: Interactions
    ) -> Array:
        outcome = jax.nn.one_hot(1 * answer.correct, 2)
        return state + outcome[:, None] * multi_hot(answer.concepts, curriculum.num_concepts)

    def predict(
        self, params: PyTree, curriculum: Curriculum, state: Array, answers: Interactions
    ) -> Array:
        return mean_over(self.features(params, curriculum, state), answers.concepts)

    def features(self, params: PyTree, curriculum: Curriculum, state: Array) -> Array:
        return jnp.log(state[1] / state[0])
