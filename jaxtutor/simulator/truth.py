"""Generated students in the place of a tracer ensemble, so that a classroom scores true gain."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions
from jaxtutor.simulator.students import Mind, Students


class Truth(struct.PyTreeNode):
    """Implements `base.Pupils`. A state is a `Mind`, which `Students.enrol` draws."""

    students: Students
    curriculum: Curriculum

    def observe(self, state: Mind, answer: Interactions) -> Mind:
        return self.students.practise(state, answer.concepts[0], answer.exercise, answer.correct)

    def mastery(self, state: Mind) -> Array:
        return self.students.mastery(state)[None]

    def chance(self, state: Mind, answers: Interactions) -> Array:
        each = jax.vmap(self.students.chance, (None, 0, 0))
        return each(state, jnp.asarray(answers.concepts)[:, 0], answers.exercise)
