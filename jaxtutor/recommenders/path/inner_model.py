"""RLTutor's model of one student: a fitted tracer, with an ability that follows their answers."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions, PyTree, Tracer, take
from jaxtutor.kernels.exercises import multi_hot
from jaxtutor.tracers.base import Trainable


class Student(struct.PyTreeNode):
    traced: PyTree  # the tracer's own state
    ability: Array  # [] added to each of its logits
    variance: Array  # [] of that estimate
    lag: Array  # [C] the time since each concept's latest answer; infinite if there is none


class InnerModel(Trainable):
    """A tracer with the parameters of `tracer`. Ability begins as a Gaussian around 0.

    Each answer refits it by one Newton step on the log posterior, with the estimate so far as the
    prior.
    """

    tracer: Tracer
    deviation: float  # of ability, before any answer

    def init(self, key: Array, curriculum: Curriculum) -> PyTree:
        return self.tracer.init(key, curriculum)

    def start(self, params: PyTree, curriculum: Curriculum) -> Student:
        never = jnp.full(curriculum.num_concepts, jnp.inf, float)
        variance = jnp.float32(self.deviation) ** 2
        return Student(self.tracer.start(params, curriculum), jnp.float32(0), variance, never)

    def observe(
        self, params: PyTree, curriculum: Curriculum, state: Student, answer: Interactions
    ) -> Student:
        chance = jax.nn.sigmoid(self.predict(params, curriculum, state, take(answer, None))[0])
        variance = state.variance / (1 + state.variance * chance * (1 - chance))
        practised = multi_hot(answer.concepts, curriculum.num_concepts) > 0
        return Student(
            self.tracer.observe(params, curriculum, state.traced, answer),
            state.ability + variance * (answer.correct - chance),
            variance,
            jnp.where(practised, 0, state.lag + answer.gap),
        )

    def predict(
        self, params: PyTree, curriculum: Curriculum, state: Student, answers: Interactions
    ) -> Array:
        return self.tracer.predict(params, curriculum, state.traced, answers) + state.ability

    def mastery(self, params: PyTree, curriculum: Curriculum, state: Student) -> Array:
        chance = self.tracer.mastery(params, curriculum, state.traced)
        raised = chance * jnp.exp(state.ability)  # adds to the logit, and is safe at 0 and 1
        return raised / (raised + 1 - chance)

    def features(self, params: PyTree, curriculum: Curriculum, state: Student) -> Array:
        return jnp.append(self.tracer.features(params, curriculum, state.traced), state.ability)
