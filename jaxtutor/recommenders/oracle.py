"""The reference for true gain: a plan made on a generated student's hidden state and law."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Observation, Policy, PyTree, select, size
from jaxtutor.kernels.planning import improve_path
from jaxtutor.recommenders.base import Context, Recommender, set_exercise
from jaxtutor.recommenders.controls import EVALUATOR


class Oracle(Recommender):
    """A local search for the path with the highest true gain, each answer taken at its mean.

    Half of its `candidates` are the best exercise of each of the best concepts and their
    prerequisites, and half the others that would gain most alone. It does not plan again.
    """

    KIND = "privileged"

    candidates: int = size(96, low=4)
    passes: int = size(3)

    def policy(self, params: PyTree, context: Context) -> Policy:
        return _Foresight(self, context)


class _Foresight(struct.PyTreeNode):
    oracle: Oracle
    context: Context

    def start(self, key: Array, history: Interactions, observation: Observation) -> Array:
        context = jax.tree.map(jnp.asarray, self.context)
        curriculum, students = context.curriculum, context.models[EVALUATOR].students
        hidden, concepts = observation.privileged, curriculum.concepts[:, 0]

        def attempt(mind: PyTree, exercise: Array) -> tuple[PyTree, None]:
            asked = concepts[exercise], exercise
            right = context.rules.success(students.chance(mind, *asked))
            return select(exercise >= 0, students.practise(mind, *asked, right), mind), None

        def worth(exercises: Array) -> Array:
            return (
                students.mastery(jax.lax.scan(attempt, hidden.state, exercises)[0]) @ hidden.weights
            )

        alone = jax.lax.map(worth, jnp.arange(len(concepts))[:, None], batch_size=256)
        options = self._options(jnp.where(curriculum.available, alone, -jnp.inf), context)
        path = improve_path(
            lambda path: worth(jnp.where(path >= 0, options[path], -1)),
            jnp.full(context.length, -1),
            curriculum.available[options],
            self.oracle.passes,
        )
        return options[path]

    def step(self, key: Array, carry: Array, observation: Observation) -> tuple[Array, Decision]:
        return jnp.roll(carry, -1), set_exercise(self.context.curriculum, carry[0])

    def _options(self, alone: Array, context: Context) -> Array:
        """Exercises `[M]`, by their worth `alone` `[E]`."""
        concepts, count = context.curriculum.concepts[:, 0], context.curriculum.num_concepts
        size, exercises = self.oracle.candidates // 2, jnp.arange(len(alone))
        best = jax.ops.segment_max(alone, concepts, count)
        of_concept = jax.ops.segment_max(
            (alone == best[concepts]) * exercises, concepts, count
        ).clip(0)
        # A prerequisite ranks with the best concept that it leads to.
        promise = jnp.max(jnp.where(context.prerequisites | jnp.eye(count, dtype=bool), best, 0), 1)
        wide = of_concept[jax.lax.top_k(promise, min(size, count))[1]]
        return jnp.append(wide, jax.lax.top_k(alone.at[wide].set(0), min(size, len(alone)))[1])
