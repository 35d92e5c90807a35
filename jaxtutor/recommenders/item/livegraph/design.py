"""LiveGraph's settings, and the steps that training and serving share."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, choice, rate, size, take
from jaxtutor.kernels import lists
from jaxtutor.kernels.ranking import standardise
from jaxtutor.learning.learners import AdamW
from jaxtutor.recommenders.base import Ranker
from jaxtutor.recommenders.item.livegraph import evidence
from jaxtutor.recommenders.item.livegraph.controller import Controller, Scored, system_state
from jaxtutor.recommenders.item.livegraph.graph import Graph, Kernel
from jaxtutor.recommenders.item.livegraph.probing import Probes
from jaxtutor.recommenders.item.livegraph.signals import Signals
from jaxtutor.recommenders.item.livegraph.vae import Belief, GraphVAE


class Design(Ranker):
    kernel: Kernel = Kernel()
    vae: GraphVAE = GraphVAE()
    signals: Signals = Signals()
    controller: Controller = Controller()
    probes: Probes = Probes()
    window: int = size(20, low=2)  # the latest answers, on which it adapts and replays probes

    aim: str = choice("wrong", "zone")  # the likeliest mistakes, or a chance near `success`
    success: float = rate(0.0, high=1.0)  # the filter keeps the `pool` whose chance is nearest
    pool: int = size(128)
    variety: float = rate(0.25)  # the bonus for concepts new to the list; 0 is the paper's one sort

    batch: int = size(32)  # students
    candidates: int = size(32)  # of each, in training
    horizon: int = size(150)  # the fresh attempts after a cut, over which those are spread
    epochs: int = size(10)  # the one with the best validation NDCG@5 is kept
    updates: int = size(60)  # in each epoch
    checked: int = size(512)  # validation cuts
    vae_weight: float = rate(0.1)  # these three are Eq. 18's
    kernel_weight: float = rate(1.0)
    meta_weight: float = rate(0.01)
    answer_weight: float = rate(1.0)  # of the log-loss that keeps relevance a true logit
    optimizer: AdamW = AdamW(learning_rate=1e-2, weight_decay=0.1)

    def graph(self, params: PyTree) -> Graph:
        """The kernel as trained."""
        trained = params["trained"]
        return self.kernel.graph(
            trained["kernel"], trained["vae"]["embeddings"], params["fixed"].get("marginal")
        )


class Model(struct.PyTreeNode):
    """A design with its parameters, for one student at a time."""

    design: Design
    params: PyTree  # `trained`, and `fixed`: the bank's counts, any text, and any marginal
    timed: bool = struct.field(pytree_node=False)

    def encode(self, graph: Graph, history: Interactions, key: Array | None = None) -> Belief:
        return self.design.vae.encode(
            key, self.params["trained"]["vae"], self.params["fixed"], graph.strength, history
        )

    def mastery(self, belief: Belief, asked: Interactions) -> Array:
        """The Graph-VAE's logit `[L]` of a right answer."""
        return self.design.vae.logits(
            self.params["trained"]["vae"], self.params["fixed"], belief, asked
        )

    def assess(
        self,
        graph: Graph,
        history: Interactions,
        belief: Belief,
        asked: Interactions,
        probes: Array,
    ) -> Scored:
        """The signals of `asked` `[L]`, whose outcomes it ignores, after `probes` `[]` so far."""
        signals, mastery = self.design.signals, self.mastery(belief, asked)
        wrong = signals.relevance(
            self.params["trained"], self.params["fixed"], belief, history, asked, mastery
        )
        entropy = signals.entropy(graph.strength, history, asked)
        raw = jnp.stack([wrong, signals.diversity(graph.strength, belief, asked), entropy], -1)
        probes = jnp.minimum(probes, self.design.probes.turns)  # training never saw more
        state = system_state(
            history, self.timed, belief, graph, lists.mean(entropy, asked.mask), probes
        )
        return Scored(asked, jax.vmap(standardise, (1, None), 1)(raw, asked.mask), wrong, state)

    def rehearse(
        self, graph: Graph, history: Interactions, probes: Array, key: Array | None = None
    ) -> Scored:
        """The latest fresh attempts of `history` `[T]`, as candidates for what came before."""
        window = min(self.design.window, len(history.mask) - 1)
        cut = len(history.mask) - window
        earlier = take(history, slice(cut))
        latest = take(history.replace(mask=evidence.fresh(history)), slice(cut, None))
        return self.assess(graph, earlier, self.encode(graph, earlier, key), latest, probes)

    def replay(self, key: Array, graph: Graph, support: Scored) -> tuple[Graph, Array, Array]:
        """`Probes.replay` on a rehearsal."""
        weight = self.design.controller.weights(
            self.params["trained"]["controller"], support.state
        )[2]
        return self.design.probes.replay(key, graph, support.asked, support.chance, weight)

    def adapted(self, support: Scored) -> PyTree:
        """The controller's parameters for this student."""
        return self.design.controller.adapted(
            self.params["trained"]["controller"], self.sharpness, support
        )

    @property
    def sharpness(self) -> Array:
        return jnp.exp(self.params["trained"]["log_sharpness"])
