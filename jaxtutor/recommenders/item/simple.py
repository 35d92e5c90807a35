"""The rows that a ranker of likely mistakes must beat: three rules, and a tracer's own forecast."""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, PyTree, choice, rate, size, take
from jaxtutor.kernels.exercises import mean_over
from jaxtutor.kernels.ranking import standardise
from jaxtutor.recommenders.base import Context, Ranker, Ranking
from jaxtutor.recommenders.item import student
from jaxtutor.recommenders.item.traced import OverTracer


class Simple(Ranker):
    """Chance, the training students' share of wrong answers, or the concepts last failed.

    Ties are broken at random.
    """

    KIND = "control"

    rule: str = choice("random", "difficulty", "last_wrong")

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        curriculum, scores = context.curriculum, jax.random.uniform(key, allowed.shape)
        if self.rule == "difficulty":
            scores = curriculum.difficulty + 1e-5 * scores
        elif self.rule == "last_wrong":
            failed = 1.0 * student.last_wrong(history, curriculum.num_concepts)
            scores = mean_over(failed, curriculum.concepts) + 1e-2 * scores
        return Ranking.top(scores, allowed, context.length)


class LikelyWrong(OverTracer):
    """The exercises on which a tracer most expects a wrong answer, were each asked next."""

    KIND = "tracer"

    pool: int = size(512)  # of more candidates, it is asked about those most often failed
    variety: float = rate(0.0)  # as LiveGraph's

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        model, curriculum = context.models[self.tracer], context.curriculum
        pool = Ranking.top(
            curriculum.difficulty, allowed, max(min(self.pool, len(allowed)), context.length)
        )
        asked = take(jax.tree.map(jnp.asarray, curriculum.bank), pool.exercises)
        chance = model.chance(model.after(history), asked)
        scores = standardise(-jax.scipy.special.logit(chance.clip(1e-6, 1 - 1e-6)), pool.valid)
        pool = pool.replace(reasons={"chance": chance})
        return pool.varied(scores, curriculum.concepts, self.variety, context.length)
