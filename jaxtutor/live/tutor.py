"""The online cycle, as compiled pure functions. Exercises and concepts are indices here."""

import functools

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions, select, take
from jaxtutor.recommenders.item.livegraph.design import Model
from jaxtutor.recommenders.item.livegraph.graph import Graph
from jaxtutor.recommenders.item.livegraph.probing import Probe
from jaxtutor.recommenders.item.livegraph.reranking import Offer, rerank


class Student(struct.PyTreeNode):
    """Its shapes never change, so a growing history recompiles nothing."""

    history: Interactions  # [T] the latest answers, with padding in front
    probes: Array  # [] asked so far


class Tutor(struct.PyTreeNode):
    """A trained LiveGraph. What changes is in a `Graph`, which students share, and a `Student`."""

    model: Model
    curriculum: Curriculum
    length: int = struct.field(pytree_node=False)  # of a list
    shown: int = struct.field(pytree_node=False)  # `T`

    @jax.jit
    def graph(self) -> Graph:
        """The kernel as trained."""
        return self.model.design.graph(self.model.params)

    @jax.jit
    def enrol(self) -> Student:
        """A student with no answers."""
        blank = take(self.curriculum.bank, jnp.zeros(self.shown, int))
        return Student(blank.replace(mask=~blank.mask), jnp.int32(0))

    @jax.jit
    def rerank(self, graph: Graph, student: Student, candidates: Array) -> Offer:
        """The best of distinct `candidates` `[L]`. Pad them with -1, as each `L` compiles anew.

        An exercise that is not in the course's log is passed over.
        """
        support = self.model.rehearse(graph, student.history, student.probes)
        inputs = (
            student.history,
            support,
            student.probes,
            jnp.where(self._known(candidates), candidates, -1),
        )
        return rerank(self.model, self.curriculum, graph, *inputs, self.length)

    @jax.jit
    def probe(self, key: Array, graph: Graph, offer: Offer) -> Probe:
        """The two candidates whose answers would say most about an edge, and whether to `ask`."""
        concepts = self.curriculum.concepts[offer.pool.exercises]
        return self.model.design.probes.choose(key, graph, offer.pool, concepts, offer.weights[2])

    @jax.jit
    def observe(
        self, student: Student, exercise: Array, correct: Array, gap: Array | float = 1.0
    ) -> Student:
        """After one answer, `gap` minutes from the last. An unknown `exercise` changes nothing.

        Only True or 1 is `correct`.
        """
        gap = jnp.nan_to_num(gap, nan=1).clip(0, 1e9)
        answer = self.curriculum.answer(jnp.int32(0), exercise, correct == 1).replace(gap=gap)
        history = jax.tree.map(
            lambda old, new: jnp.roll(old, -1, 0).at[-1].set(jnp.asarray(new, old.dtype)),
            student.history,
            answer,
        )
        return select(self._known(exercise), student.replace(history=history), student)

    @jax.jit
    def update(
        self, graph: Graph, student: Student, probe: Probe, correct: Array, gaps: Array = (1.0, 1.0)
    ) -> tuple[Graph, Student]:
        """Both, after the answers `correct` `[2]` to a probe. One not to `ask` changes neither."""
        correct = jnp.asarray(correct) == 1
        after = functools.reduce(
            lambda one, i: self.observe(one, probe.exercises[i], correct[i], gaps[i]),
            (0, 1),
            student,
        )
        after = select(probe.ask, after.replace(probes=student.probes + 1), student)
        return self.model.design.probes.update(graph, probe, correct), after

    @functools.partial(jax.jit, donate_argnames="graph")
    def update_in_place(
        self, graph: Graph, student: Student, probe: Probe, correct: Array, gaps: Array = (1.0, 1.0)
    ) -> tuple[Graph, Student]:
        """`update` without copying the kernel. The `graph` passed in cannot be used again."""
        return self.update(graph, student, probe, correct, gaps)

    def _known(self, exercises: Array) -> Array:
        available = self.curriculum.available.at[exercises].get(mode="fill", fill_value=False)
        return (exercises >= 0) & available
