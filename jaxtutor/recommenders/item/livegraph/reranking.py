"""Lines 7 to 15 of Algorithm 1: encode, filter, score, fuse and list."""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions, take
from jaxtutor.kernels.ranking import standardise
from jaxtutor.recommenders.base import Ranking
from jaxtutor.recommenders.item.livegraph.controller import Scored
from jaxtutor.recommenders.item.livegraph.design import Model
from jaxtutor.recommenders.item.livegraph.graph import Graph
from jaxtutor.recommenders.item.livegraph.signals import NAMES


class Offer(struct.PyTreeNode):
    """A list, and what a probe is chosen from."""

    ranking: Ranking  # its reasons are the `chance` of a right answer and the terms of its score
    pool: Ranking  # the candidates that passed the filter, in no order, with each `chance`
    weights: Array  # [3] of relevance, diversity and uncertainty


def rerank(
    model: Model,
    curriculum: Curriculum,
    graph: Graph,
    history: Interactions,
    support: Scored,
    probes: Array,
    candidates: Array,
    length: int,
) -> Offer:
    """The best `length` of distinct `candidates` `[L]`, where -1 is padding.

    `support` is the rehearsal of `history` `[T]`, and `probes` `[]` counts those asked so far.
    """
    design, belief = model.design, model.encode(graph, history)
    bank = jax.tree.map(jnp.asarray, curriculum.bank)
    if len(candidates) > (size := max(design.pool, length)):
        miss = jnp.abs(
            jax.nn.sigmoid(model.mastery(belief, take(bank, candidates))) - design.success
        )
        candidates = Ranking(candidates, None).reranked(-miss, size).exercises
    asked = take(bank, candidates).replace(mask=candidates >= 0)
    scored = model.assess(graph, history, belief, asked, probes)
    signals = scored.signals
    if design.aim == "zone":
        signals = signals.at[:, 0].set(
            standardise(-jnp.abs(scored.chance - design.success), asked.mask)
        )
    weights = design.controller.weights(model.adapted(support), scored.state)
    terms = dict(zip(NAMES, (signals * weights).T, strict=True))
    pool = Ranking(candidates, signals @ weights, {"chance": scored.chance})
    listed = pool.replace(reasons=pool.reasons | terms).varied(
        pool.scores, bank.concepts, design.variety, length
    )
    variety = jnp.where(
        listed.valid, listed.scores - sum(listed.reasons[name] for name in NAMES), 0
    )
    return Offer(listed.replace(reasons=listed.reasons | {"variety": variety}), pool, weights)
