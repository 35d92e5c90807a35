"""NR4DER (Cheng et al. 2025): a difficulty filter, then a neural re-ranker with personal diversity.

`filtering` is stage 1 and `reranking` stage 2; each states its interpretations. Both are fitted on
training students, the second with the first frozen.
"""

import jax

from jaxtutor.base import Array, Interactions, Metrics, PyTree, choice
from jaxtutor.recommenders.base import Context, Problem, Ranker, Ranking
from jaxtutor.recommenders.item.nr4der.filtering import Filter
from jaxtutor.recommenders.item.nr4der.reranking import Reranker


class NR4DER(Ranker):
    """Variant `p` ranks by a mean plus a spread, and `d` by one deterministic score."""

    SIZES = {
        "quick": (
            *("filter.width=16", "filter.batch=8", "filter.epochs=2", "filter.updates=20"),
            *("filter.pool=50", "reranker.width=8", "reranker.heads=2", "reranker.updates=30"),
        ),
        "paper": (
            *("filter.width=200", "filter.blocks=3", "filter.heads=4", "filter.dropout=0.2"),
            *("filter.batch=64", "filter.epochs=50", "filter.updates=50"),
            *("filter.optimizer.learning_rate=1e-3", "filter.optimizer.weight_decay=1e-4"),
            *("reranker.width=64", "reranker.heads=8", "reranker.updates=5000"),
            *("reranker.parts=200", "reranker.depth=20"),
            *("reranker.optimizer.learning_rate=1e-3", "reranker.optimizer.weight_decay=1e-5"),
        ),
    }

    variant: str = choice("p", "d")
    filter: Filter = Filter()
    reranker: Reranker = Reranker()

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        filter_key, reranker_key = jax.random.split(key)
        first, curves = self.filter.fit(filter_key, problem)
        second, loss = self.reranker.fit(reranker_key, problem, self.filter, first, self._uncertain)
        curves = {f"filter_{name}": curve for name, curve in curves.items()}
        return {"filter": first, "reranker": second}, curves | {"reranker_loss": loss}

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        shortlist = self.filter.shortlist(params["filter"], context, history, allowed)
        scores = self.reranker.scores(
            params["reranker"], context.curriculum, shortlist, self._uncertain
        )
        return shortlist.candidates.reranked(scores, context.length)

    @property
    def _uncertain(self) -> bool:
        return {"p": True, "d": False}[self.variant]
