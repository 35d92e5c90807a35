"""PKSD (Li et al. 2024): a policy that learns with the simulator's state and acts without it.

An actor-critic sees a code besides the usual state. For the first `privileged_share` of training,
a teacher makes that code from the training simulator's true mastery, and learns with the policy.
From then on the code comes from an adapter, a two-layer GRU that reads answers alone and is
trained to match the teacher. GEPKSD (`encoder="graph"`) ends both in a graph convolution.

Ours: the adapter's first input is a summary of the initial history (see `digest`), and each later
one is an answer. It learns from the distillation loss alone. The code has `code` entries, where the
paper has twice the number of concepts. node2vec is the closed form at p = q = 1, on the
prerequisite graph, and the graph convolution has one layer.
"""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Decision, Interactions, Metrics, PyTree, choice, rate, size, take
from jaxtutor.kernels.embedding import node2vec, smoothing
from jaxtutor.kernels.exercises import tally
from jaxtutor.nets.codes import Adapter, Encoder, Graph
from jaxtutor.nets.heads import Options
from jaxtutor.recommenders.base import Context, Problem, set_concept
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.player import PAPER, QUICK, Choice, Episodes, Turn
from jaxtutor.recommenders.path.practice import Practice
from jaxtutor.simulator.classroom import Classroom

LAYERS = 2


class Reading(struct.PyTreeNode):
    """The adapter's place in a student's log."""

    hidden: Array  # [LAYERS, H]
    evidence: Array  # [2C] what it reads next


class Coded(Options):
    """Options whose state ends in the code, with what training needs to make that code again."""

    evidence: Array  # [..., 2C]
    estimate: Array  # [..., Z] the adapter's code
    truth: Array = None  # [..., C] true mastery, from -1 to 1
    target: Array = None  # [..., Z] the teacher's code


def digest(answers: Interactions, num_concepts: int) -> Array:
    """`[2C]`: log(1 + count) of each concept's wrong, then right, `answers` `[T]`.

    The k-th answer from the end counts 1 / sqrt(k), so that recent ones stand out.
    """
    weights = answers.mask * jnp.arange(len(answers.mask), 0, -1) ** -0.5
    concepts = answers.concepts
    slots = jnp.where(concepts >= 0, concepts + num_concepts * answers.correct[:, None], -1)
    return jnp.log1p(tally(slots, weights, 2 * num_concepts))


class PKSD(Agent):
    """While it trains, `params["round"]` counts the rounds done, and so tells the phase."""

    SIZES = {"quick": (*QUICK, "code=8", "code_width=8"), "paper": (*PAPER, "code=200")}

    encoder: str = choice("mlp", "graph")
    code: int = size(16)
    code_width: int = size(32)  # of the teacher and the adapter
    dimensions: int = size(32)  # of a concept's vector, for the graph
    privileged_share: float = rate(0.3, high=1.0)  # of the rounds

    def room(self, problem: Problem) -> Classroom:
        return super().room(problem).replace(reveals=True)

    def prepare(self, key: Array, problem: Problem) -> PyTree:
        edges = problem.context.prerequisites
        if self.encoder == "mlp":
            return {}
        return {"smoothing": smoothing(edges), "vectors": node2vec(edges, self.dimensions)}

    def network(self, name: str) -> Any:
        encoders = {"teacher": Encoder(self.code_width, self.code), "adapter": Adapter(self.code)}
        return encoders.get(name, super().network(name))

    def set_up(self, key: Array, problem: Problem) -> tuple[PyTree, Practice]:
        keys = jax.random.split(key, 3)
        params, practice = super().set_up(keys[0], problem)
        graph, reading = _graph(params), take(practice.memories, 0)
        truth = jnp.zeros(problem.context.curriculum.num_concepts)
        inputs = {"teacher": (truth, graph), "adapter": (reading.hidden, reading.evidence, graph)}
        encoders = {
            name: self.network(name).init(key, given)
            for key, (name, given) in zip(keys[1:], inputs.items(), strict=True)
        }
        return params | {"nets": params["nets"] | encoders}, practice

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> Reading:
        evidence = digest(history, context.curriculum.num_concepts)
        return Reading(jnp.zeros((LAYERS, self.code_width)), evidence)

    def observe(self, turn: Turn, memory: Reading, gain: Array) -> tuple[Reading, dict[str, Array]]:
        answers = take(turn.observation.answer, None)
        return memory.replace(evidence=digest(answers, turn.context.curriculum.num_concepts)), {}

    def privileged(self, params: PyTree) -> Array:
        """Whether training is in its first phase, `[]`."""
        return params.get("round", self.rounds) < jnp.round(self.privileged_share * self.rounds)

    def act(
        self, key: Array, turn: Turn, memory: Reading
    ) -> tuple[Reading, Decision, dict[str, Choice]]:
        graph, options = _graph(turn.params), turn.options()
        hidden, estimate = self.apply(key, turn, "adapter", (memory.hidden, memory.evidence, graph))
        code, truth, target = estimate, None, None
        if turn.exploring:
            truth = 2 * turn.observation.privileged.mastery - 1
            target = self.apply(key, turn, "teacher", (truth, graph))
            code = jnp.where(self.privileged(turn.params), target, estimate)
        state = jnp.concatenate([options.state, code])
        inputs = Coded(state, options.traits, memory.evidence, estimate, truth, target)
        chosen = self.choose(key, turn, "concept", inputs, self.allowed(turn))
        decision = set_concept(chosen.action, chosen.log_probs)
        return memory.replace(hidden=hidden), decision, {"concept": chosen}

    def distillation_error(self, params: PyTree, episodes: Episodes) -> Array:
        """The mean squared distance of the adapter's codes from those that the teacher gave."""
        seen, graph = episodes.choices["concept"].inputs, _graph(params)

        def read(hidden: Array, evidence: Array) -> tuple[Array, Array]:
            inputs = hidden, evidence, graph
            return self.network("adapter").apply(params["nets"]["adapter"], inputs)

        codes = jax.lax.scan(read, episodes.memory.hidden, seen.evidence.swapaxes(0, 1))[1]
        return jnp.mean((codes.swapaxes(0, 1) - seen.target) ** 2)

    def loss(self, key: Array, params: PyTree, context: Context, episodes: Episodes) -> Array:
        chosen = episodes.choices["concept"]
        seen = chosen.inputs

        def teach() -> tuple[Array, Array]:
            inputs = seen.truth, _graph(params)
            return self.network("teacher").apply(params["nets"]["teacher"], inputs), jnp.float32(0)

        def distil() -> tuple[Array, Array]:
            weight = jnp.clip(jnp.log10(params["round"] * self.episodes / 100), 1e-4, 1)
            return seen.estimate, weight * self.distillation_error(params, episodes)

        code, penalty = jax.lax.cond(self.privileged(params), teach, distil)
        state = jnp.concatenate([seen.state[..., : -self.code], code], -1)
        choices = {"concept": chosen.replace(inputs=seen.replace(state=state))}
        return super().loss(key, params, context, episodes.replace(choices=choices)) + penalty

    def gather(
        self, key: Array, params: PyTree, context: Context, practice: Practice
    ) -> tuple[Episodes, Metrics]:
        """Adds the round's `distillation_error`."""
        episodes, metrics = super().gather(key, params, context, practice)
        seen = episodes.choices["concept"].inputs
        return episodes, metrics | {
            "distillation_error": jnp.mean((seen.estimate - seen.target) ** 2)
        }


def _graph(params: PyTree) -> Graph | None:
    return Graph(**params["fixed"]) if params["fixed"] else None
