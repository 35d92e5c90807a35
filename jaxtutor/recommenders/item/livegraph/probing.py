"""Probes: which two exercises to ask, and what their answers do to the kernel."""

import jax
import jax.numpy as jnp
import optax
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, choice, rate, select, size
from jaxtutor.kernels import probes
from jaxtutor.kernels.exercises import shared_concepts
from jaxtutor.learning.learners import AdamW, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.nets.blocks import Head
from jaxtutor.recommenders.base import Context, Ranking
from jaxtutor.recommenders.item.livegraph.graph import Graph


class Probe(struct.PyTreeNode):
    """Two exercises that share no concept, asked together to test one edge."""

    ask: Array  # [] bool; if False, no probe is due or none is possible
    exercises: Array  # [2]
    concepts: Array  # [2] the ends of the edge
    chances: Array  # [2] of a right answer, as predicted
    information: Array  # [] expected, in nats


class Probes(struct.PyTreeNode):
    # "information" lingers on the edges that are easiest to measure, and "variance" moves on.
    # "printed" is Eq. 11.
    rule: str = choice("variance", "information", "printed", "random", "none")
    when: str = choice("weighted", "always")  # "weighted": as often as the uncertainty weight
    # Two easy exercises agree by chance. "plain" takes the strength itself as the chance to agree.
    outcome: str = choice("beyond_chance", "plain")
    step: str = choice("posterior", "fixed")
    step_size: float = rate(0.1)  # eta, for the fixed step
    turns: int = size(4)  # at probing, when a history is replayed

    def choose(
        self, key: Array, graph: Graph, pool: Ranking, concepts: Array, weight: Array
    ) -> Probe:
        """The best pair of a `pool` `[L]`, whose `reasons` hold each one's `chance`.

        An exercise stands for a random one of its `concepts` `[L, K]`. `weight` `[]` is the
        uncertainty weight.
        """
        end_key, key = jax.random.split(key)
        ends = _stand_for(end_key, concepts)
        return self._best(key, graph, pool, ends, _separate(concepts, pool.valid), weight)

    def _best(
        self, key: Array, graph: Graph, pool: Ranking, ends: Array, possible: Array, weight: Array
    ) -> Probe:
        (pair_key, ask_key), chance = jax.random.split(key), pool.reasons["chance"]

        def among(matrix: Array) -> Array:
            return jnp.asarray(matrix)[ends[:, None], ends]

        belief = among(graph.strength), among(graph.count), *self._range(chance[:, None], chance)
        worth = {
            "information": lambda: probes.information(*belief),
            "printed": lambda: probes.divergence(belief[0], among(graph.marginal)),
            "random": lambda: jax.random.uniform(pair_key, possible.shape),
        }.get(self.rule, lambda: probes.variance_drop(*belief))()
        best = jnp.argmax(jnp.where(possible, worth, -jnp.inf))
        pair = jnp.array(jnp.divmod(best, len(ends)))
        due = (self.when == "always") | jax.random.bernoulli(ask_key, weight)
        ask = due & possible.ravel()[best] & (self.rule != "none")
        chosen = (jnp.broadcast_to(x, possible.shape).ravel()[best] for x in belief)
        return Probe(
            ask, pool.exercises[pair], ends[pair], chance[pair], probes.information(*chosen)
        )

    def update(self, graph: Graph, probe: Probe, correct: Array) -> Graph:
        """The kernel after the answers `correct` `[2]`. A probe not asked changes nothing."""
        edge = probe.concepts[0], probe.concepts[1]
        before = graph.strength[edge], graph.count[edge]
        step = self.step_size if self.step == "fixed" else None
        after = probes.learn(*before, correct[0] == correct[1], *self._range(*probe.chances), step)
        updated = graph.with_edge(*edge, *select(probe.ask, after, before))
        return updated.replace(change=jnp.where(probe.ask, updated.change, graph.change))

    def replay(
        self, key: Array, graph: Graph, window: Interactions, chance: Array, weight: Array
    ) -> tuple[Graph, Array, Array]:
        """Probes a student with answers `[W]` that they really gave, each at most once.

        `chance` `[W]` was predicted without them. Gives the kernel, and the number and the summed
        information of the probes.
        """
        end_key, key = jax.random.split(key)
        ends = _stand_for(end_key, window.concepts)
        # The turns see only the edges within the window, so that no student copies the kernel.
        local = jax.tree.map(lambda x: x[ends[:, None], ends] if x.ndim else x, graph)
        nodes, places = jnp.argmax(ends[:, None] == ends, 1), jnp.arange(len(ends))
        pool = Ranking(places, None, {"chance": chance})

        def turn(state: tuple[Graph, Array], key: Array) -> tuple[tuple[Graph, Array], Probe]:
            local, possible = state
            probe = self._best(key, local, pool, nodes, possible, weight)
            unused = ~(probe.ask & jnp.any(places[:, None] == probe.exercises, 1))
            after = self.update(local, probe, window.correct[probe.exercises])
            return (after, possible & unused & unused[:, None]), probe

        start = local, _separate(window.concepts, window.mask)
        (local, _), asked = jax.lax.scan(turn, start, jax.random.split(key, self.turns))
        for one, other in asked.concepts:  # an edge that was not probed is written back as it was
            edge = local.strength[one, other], local.count[one, other]
            graph = graph.with_edge(ends[one], ends[other], *edge)
        return graph.replace(change=local.change), asked.ask.sum(), asked.information @ asked.ask

    def loss(self, strength: Array, answers: Interactions, chance: Array) -> tuple[Array, Array]:
        """The summed loss, and the number, of all the probes that `answers` `[L]` hold."""
        valid = answers.concepts >= 0
        shares = valid / valid.sum(-1, keepdims=True)
        covers = jnp.einsum("lk,lkc->lc", shares, jax.nn.one_hot(answers.concepts, len(strength)))
        between = jnp.einsum("lk,lkc->lc", shares, strength[answers.concepts]) @ covers.T
        agree, possible = (
            answers.correct[:, None] == answers.correct,
            _separate(answers.concepts, answers.mask),
        )
        likelihood = probes.likelihood(between, agree, *self._range(chance[:, None], chance))
        return -jnp.sum(jnp.log(likelihood), where=possible), possible.sum()

    def _range(self, one: Array, other: Array) -> tuple[Array, Array]:
        if self.outcome == "plain":
            return jnp.float32(0), jnp.float32(1)
        return probes.agreement_range(one, other)


def _stand_for(key: Array, concepts: Array) -> Array:
    """A random one `[L]` of each set of `concepts` `[L, K]`."""
    draws = jax.random.uniform(key, concepts.shape[:1], maxval=0.999)
    slots = (draws * jnp.sum(concepts >= 0, -1)).astype(int)
    return jnp.asarray(concepts)[jnp.arange(len(slots)), slots]


def _separate(concepts: Array, valid: Array) -> Array:
    """Which pairs `[L, L]` could be a probe."""
    return (shared_concepts(concepts) == 0) & valid & valid[:, None]


def pretrain_marginal(key: Array, context: Context, updates: int = 200) -> Array:
    """Eq. 11's MLP: the chance `[C, C]` of an edge, from its concepts' frequency and accuracy."""
    attempts, right = context.curriculum.concept_attempts, context.curriculum.concept_right
    features = jnp.stack([jnp.log1p(attempts) / 3, (right + 1) / (attempts + 2)], -1)
    objective = _Marginal(features - features.mean(0))
    learner = Minimize(objective, AdamW(2e-2), updates)
    params, index = fit(key, learner, context.similar, updates)[0].params, jnp.arange(len(right))
    return jax.nn.sigmoid(objective.logits(params, index[:, None], index)).clip(1e-4, 1 - 1e-4)


class _Marginal(struct.PyTreeNode):
    features: Array  # [C, 2]

    def logits(self, params: PyTree, one: Array, other: Array) -> Array:
        a, b = self.features[one], self.features[other]
        return jnp.asarray(Head(32, 1).apply(params, jnp.concatenate([a + b, jnp.abs(a - b)], -1)))[
            ..., 0
        ]

    def init(self, key: Array, data: Array) -> PyTree:
        return Head(32, 1).init(key, jnp.zeros(4))

    def sample(self, key: Array, params: PyTree, data: Array) -> PyTree:
        one, other = jax.random.randint(key, (2, 512), 0, len(data))
        return one, other, data[one, other]

    def loss(self, key: Array, params: PyTree, batch: PyTree) -> Array:
        return optax.sigmoid_binary_cross_entropy(self.logits(params, *batch[:2]), batch[2]).mean()
