"""How many probes recover a planted concept graph, on generated students.

Concepts come in groups, and an edge joins each pair within a group. A student's skill on a concept
is their ability, plus a factor of its group, minus its difficulty. The prober knows each student's
chance on each concept, but not the factors. It starts from a flat kernel and probes each student
once.
"""

import jax
import jax.numpy as jnp
from flax import struct
from jax.scipy.special import ndtr

from jaxtutor.base import Array, rate, size
from jaxtutor.recommenders.base import Ranking
from jaxtutor.recommenders.item.livegraph.graph import Graph
from jaxtutor.recommenders.item.livegraph.probing import Probes


class Planted(struct.PyTreeNode):
    concepts: int = size(16, low=3)
    group: int = size(4, low=2)
    loading: float = rate(1.5)  # the spread of a group's factor, in probits
    difficulty: float = rate(1.0)  # the spread of difficulties
    prior: float = rate(0.2, high=1.0)  # the strength at which every edge starts
    confidence: float = rate(2.0)
    checks: int = size(400)
    between: int = size(100)  # probes from one check to the next

    def recovery(self, key: Array, probes: Probes) -> Array:
        """At each check `[checks]`, the share of true edges among as many of the strongest."""
        difficulty_key, order_key, key = jax.random.split(key, 3)
        index = jnp.arange(self.concepts)
        # In a random order, so that a rule gains nothing from how it breaks ties.
        group = jax.random.permutation(order_key, index) // self.group
        difficulty = self.difficulty * jax.random.normal(difficulty_key, index.shape)
        pairs = jnp.triu_indices(self.concepts, 1)
        linked = (group[:, None] == group)[pairs]

        def probe_one(graph: Graph, key: Array) -> tuple[Graph, None]:
            student_key, probe_key = jax.random.split(key)
            ability, factors, luck = jax.random.normal(student_key, (3, self.concepts))
            expected = ability[0] - difficulty
            pool = Ranking(index, None, {"chance": ndtr(expected / jnp.hypot(1, self.loading))})
            probe = probes.choose(probe_key, graph, pool, index[:, None], jnp.float32(1))
            correct = expected + self.loading * factors[group] + luck > 0
            return probes.update(graph, probe, correct[probe.exercises]), None

        def check(graph: Graph, key: Array) -> tuple[Graph, Array]:
            graph = jax.lax.scan(probe_one, graph, jax.random.split(key, self.between))[0]
            in_order = linked[jnp.argsort(-graph.strength[pairs])]
            return graph, jnp.sum(
                in_order & (jnp.arange(len(linked)) < linked.sum())
            ) / linked.sum()

        flat = jnp.full((self.concepts, self.concepts), self.prior)
        start = Graph.of(flat * (1 - jnp.eye(self.concepts)), self.confidence, flat)
        return jax.lax.scan(check, start, jax.random.split(key, self.checks))[1]

    def probes_needed(self, recovery: Array, share: float = 0.9) -> Array:
        """The probes `[...]` until `recovery` `[..., checks]` reaches `share`; inf if never."""
        reached = recovery >= share
        return jnp.where(reached.any(-1), (reached.argmax(-1) + 1) * self.between, jnp.inf)
