"""Tracers that differ only by seed, used as one model."""

import functools

import jax
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, Tracer, select, take


class Ensemble(struct.PyTreeNode):
    """`params` and every state have a leading axis of members. Member 0 is the reference."""

    tracer: Tracer
    params: PyTree

    def start(self) -> PyTree:
        return jax.vmap(self.tracer.start)(self.params)

    def observe(self, state: PyTree, answer: Interactions) -> PyTree:
        """Gives one answer to every member."""
        return jax.vmap(self.tracer.observe, (0, 0, None))(self.params, state, answer)

    def read(self, state: PyTree, history: Interactions) -> PyTree:
        """Gives one student's answers `[T]` to every member, passing over padding."""

        def step(state: PyTree, answer: Interactions) -> tuple[PyTree, None]:
            return select(answer.mask, self.observe(state, answer), state), None

        return jax.lax.scan(step, state, history)[0]

    def mastery(self, state: PyTree) -> Array:
        """Each member's chance of a right answer on each concept, `[members, C]`."""
        return jax.vmap(self.tracer.mastery)(self.params, state)

    def features(self, state: PyTree) -> Array:
        """The reference member's summary of the student, `[F]`."""
        return self.tracer.features(take(self.params, 0), take(state, 0))


def stepwise_logits(params: PyTree, tracer: Tracer, rows: Interactions) -> Array:
    """One member's logits `[N, T]` from whole histories. It keeps no past state in memory."""
    fresh = tracer.start(params)

    def step(state: PyTree, answer: Interactions) -> tuple[PyTree, Array]:
        state = select(answer.first, fresh, state)
        return tracer.observe(params, state, answer), tracer.predict(params, state, answer)

    return jax.vmap(functools.partial(jax.lax.scan, step, fresh))(rows)[1]
