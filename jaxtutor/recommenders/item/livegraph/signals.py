"""Relevance, diversity and uncertainty: what the controller fuses (Eqs. 6 to 9)."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Interactions, PyTree, choice, size
from jaxtutor.kernels import concept_kernel
from jaxtutor.kernels.coverage import expected_marginal_coverage
from jaxtutor.nets.blocks import Head, mean_rows
from jaxtutor.recommenders.item.livegraph import evidence
from jaxtutor.recommenders.item.livegraph.evidence import EVIDENCE, TRAITS
from jaxtutor.recommenders.item.livegraph.vae import Belief

NAMES = "relevance", "diversity", "uncertainty"
_LISTED = 5  # diversity is what an exercise would add to a random list of this length


class Signals(struct.PyTreeNode):
    hidden: int = size(48)
    # "printed" is Eq. 6, which is 0 for an exercise of one concept.
    uncertainty: str = choice("recent", "printed", "none")
    recent: int = size(10)  # answers, whose concepts "recent" pairs with an exercise's

    def init(self, key: Array, width: int) -> PyTree:
        return Head(self.hidden, 1).init(key, jnp.zeros(2 * width + 2 * EVIDENCE + TRAITS + 4))

    def relevance(
        self,
        params: PyTree,
        fixed: PyTree,
        belief: Belief,
        history: Interactions,
        asked: Interactions,
        mastery: Array,
    ) -> Array:
        """The logit `[L]` of a wrong answer, given the Graph-VAE's logit `mastery` `[L]`."""
        table = jnp.hstack([params["vae"]["embeddings"] / 2, belief.evidence])
        columns = (
            jnp.tile(jnp.append(belief.state, belief.mean[-1]), (len(mastery), 1)),
            mean_rows(table, asked.concepts, asked.concepts >= 0),
            evidence.traits(fixed["bank"], asked),
            evidence.by_exercise(history, asked.exercise),
            mastery[:, None],
        )
        return (
            jnp.asarray(Head(self.hidden, 1).apply(params["relevance"], jnp.hstack(columns)))[:, 0]
            - mastery
        )

    def diversity(self, strength: Array, belief: Belief, asked: Interactions) -> Array:
        """The marginal coverage `[L]` of the candidates' concepts, weighted by preference."""
        covers = concept_kernel.soft_covers(strength, asked.concepts) * asked.mask[:, None]
        chance = _LISTED / jnp.maximum(asked.mask.sum(), 2 * _LISTED)
        offered = jax.lax.stop_gradient(covers.max(0) == 1)
        return expected_marginal_coverage(covers, chance) @ (belief.preference * offered)

    def entropy(self, strength: Array, history: Interactions, asked: Interactions) -> Array:
        """U `[L]`. `history` ends in its latest answer."""
        if self.uncertainty == "printed":
            return concept_kernel.subgraph_entropy(strength, asked.concepts)
        recent = jnp.where(history.mask[:, None], history.concepts, -1)[-self.recent :]
        between = concept_kernel.entropy_between(strength, asked.concepts, recent.ravel())
        return between * (self.uncertainty != "none")
