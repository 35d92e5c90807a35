"""Holds any policy to a graph's moves, near a teacher, and away from concepts kept for a test."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Observation, Policy, PyTree
from jaxtutor.kernels import moves as hierarchy
from jaxtutor.kernels.graphs import first_nonempty
from jaxtutor.policies.baselines import Memoryless


class Bounds(struct.PyTreeNode):
    """What may be taught. A row of a `[C + 1, C]` table is the latest concept."""

    withheld: Array  # [C] bool; a student who is on one as the episode begins may stay on it
    moves: Array = None  # [C + 1, C] from `kernels.moves.table`
    teacher: Memoryless | None = None
    seen: Array = None  # [C + 1, C] bool, with `teacher`: the steps that the raw log shows
    anchor: float = 0.0  # the share of choices that `teacher` makes
    floor: float = 1.0  # the multiple of uniform under which `teacher` rarely picks a concept


class Held(struct.PyTreeNode):
    """Implements `base.Policy`.

    With a teacher, `policy` has only the concepts that the log shows and the teacher does not
    rarely pick. If no move leads to one, it may jump. Where it wants only what it cannot have, it
    gets the allowed concept that it prefers.
    """

    policy: Policy
    bounds: Bounds
    epsilon: float = 0.0  # the share of its own choices that are a random move, and concept of it

    def start(self, key: Array, history: Interactions, observation: Observation) -> PyTree:
        return self.policy.start(key, history, observation)

    def step(self, key: Array, carry: PyTree, observation: Observation) -> tuple[PyTree, Decision]:
        carry, wanted = self.policy.step(key, carry, observation)
        bounds, count = jax.tree.map(jnp.asarray, self.bounds), len(observation.mastery)
        allowed = ~bounds.withheld | (jnp.arange(count) == observation.action)
        taught, moves = jnp.zeros(count), jnp.zeros(count, jnp.int8)
        if bounds.teacher is not None:
            usual = jax.nn.log_softmax(bounds.teacher.logits(observation))
            taught = jax.nn.softmax(usual, where=allowed)
            covered = bounds.seen[observation.action] & (usual >= jnp.log(bounds.floor / count))
            allowed = first_nonempty(allowed & covered, taught == taught.max())
        if bounds.moves is not None:
            moves = bounds.moves[observation.action]
            allowed = first_nonempty(allowed & (moves != hierarchy.Move.JUMP), allowed)

        preferences = wanted.preferences - (jnp.ptp(wanted.preferences) + 30) * ~allowed
        possible = allowed & (wanted.logits != -jnp.inf)
        own = jax.nn.softmax(
            jnp.where(possible.any(), wanted.logits, 0),
            where=first_nonempty(possible, preferences == preferences.max()),
        )
        even = allowed / jnp.sum(
            (moves[None] == jnp.arange(len(hierarchy.Move))[:, None]) & allowed, 1
        )[moves].clip(1)
        own = (1 - self.epsilon) * own + self.epsilon * even / even.sum()
        chances = (1 - bounds.anchor) * own + bounds.anchor * taught
        return carry, Decision(jnp.log(chances), preferences, wanted.memory)
