"""LiveGraph: re-ranking with a concept kernel, a Graph-VAE, probes and a meta-learned controller.

`LiveGraph` trains it and ranks from a log. `jaxtutor.live` serves it to students as they answer.
The manual's page on LiveGraph lists where the paper is silent or departed from.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, Metrics, PyTree
from jaxtutor.kernels import lists
from jaxtutor.recommenders.base import Context, Problem, Ranking
from jaxtutor.recommenders.item.livegraph.controller import reward
from jaxtutor.recommenders.item.livegraph.design import Design, Model
from jaxtutor.recommenders.item.livegraph.reranking import rerank
from jaxtutor.recommenders.item.livegraph.signals import NAMES
from jaxtutor.recommenders.item.livegraph.training import train


class LiveGraph(Design):
    """From a log, each student starts from the trained kernel, and is probed by replay."""

    SIZES = {
        "quick": ("vae.width=8", "signals.hidden=16", "epochs=4", "updates=25", "checked=64"),
        "paper": ("vae.width=64", "epochs=100", "updates=100", "optimizer.learning_rate=1e-3"),
    }
    UNTRAINED = "aim", "success", "pool", "variety"
    READS_TEXT = True

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        return train(key, self, problem)

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        return self.rank_and_measure(key, params, context, history, allowed)[0]

    def rank_and_measure(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> tuple[Ranking, Metrics]:
        """The measures are the three weights, the `probes`, their `information`, and Eq. 12."""
        params, history = jax.tree.map(jnp.asarray, (params, history))
        model, graph = Model(self, params, context.curriculum.timed), self.graph(params)
        support = model.rehearse(graph, history, jnp.int32(0))
        graph, probes, information = model.replay(key, graph, support)
        candidates = jnp.where(allowed, jnp.arange(len(allowed)), -1)
        offer = rerank(
            model, context.curriculum, graph, history, support, probes, candidates, context.length
        )
        accuracy = lists.mean((support.wrong < 0) == support.asked.correct, support.asked.mask)
        measures = {f"{name}_weight": x for name, x in zip(NAMES, offer.weights, strict=True)}
        measures |= {"probes": probes, "information": information, "accuracy": accuracy}
        return offer.ranking, measures | {"reward": reward(accuracy, graph.entropy, probes)}
