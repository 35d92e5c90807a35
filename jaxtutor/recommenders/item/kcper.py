"""KCP-ER (Wu, Li, Tang and Liang 2020): knowledge concept prediction, a filter, and annealing.

An LSTM predicts the next concept and a DKT predicts mastery. The filter keeps the exercises nearest
to the student's need and to a chance of `success`. From the best of them, simulated annealing
raises the list's diversity, the mean of 1 - cos over its pairs. The most diverse list seen is
taught nearest first.

Ours: the filter's cosine points toward the need, a concept set's share of the pool is limited (see
`candidates`), and the temperatures are on the scale of a diversity in [0, 1].
"""

import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, PyTree, rate, size
from jaxtutor.kernels import annealing, lists
from jaxtutor.recommenders.base import Context, Ranking
from jaxtutor.recommenders.item.candidates import NeedFilter, listed


class KCPER(NeedFilter):
    NEEDS = ("next_concept", "dkt")
    SIZES = {"quick": ("levels=15", "proposals=20", "cooling=0.85")}

    success: float = rate(0.7, high=1.0)  # delta: the desired chance of a right answer
    temperature: float = rate(0.05)  # at the first level
    cooling: float = rate(0.95, high=1.0)
    levels: int = size(45)  # by which the default cooling has left a tenth of the temperature
    proposals: int = size(100)  # at each level

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        pool = self.candidates(context, history, allowed, self.success)
        distances = lists.cosine_distances(jnp.asarray(context.curriculum.concepts)[pool.exercises])
        place = jnp.arange(len(distances))
        best, _ = annealing.anneal(
            key,
            lambda chosen: lists.mean_between(distances, chosen),
            place[: context.length],
            jnp.where(pool.valid, place, -1)[context.length :],
            annealing.cooling_schedule(self.temperature, self.cooling, self.levels, self.proposals),
        )
        return listed(pool, best, -pool.reasons["distance"])
