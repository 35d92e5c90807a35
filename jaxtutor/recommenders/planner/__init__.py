"""`planner`, our own recommender. It aims at learning, and not at a tracer's belief.

It fits an ensemble of `Growth` models to the log. At each step it sets the exercise whose lasting
effect on the task is largest, counting what that prepares for in the steps left. The members'
disagreement is taken off, and so is a share for whatever the log seldom shows.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Metrics, PyTree, size
from jaxtutor.recommenders.base import Context, Logs, Problem, Recommender
from jaxtutor.recommenders.planner.fitting import Fitting
from jaxtutor.recommenders.planner.tutor import Judgement, Tutor
from jaxtutor.recommenders.shelves import Shelves


class Planner(Recommender):
    KIND = "planner"
    UNTRAINED = ("judgement.caution", "judgement.foresight", "judgement.support")
    SPACE = {"judgement.caution": (0, 0.5, 1, 2), "judgement.foresight": (0, 0.25, 0.5, 1)}

    growth: Fitting = Fitting()
    shelf: int = size(8)  # exercises of each concept to choose from, spread over difficulty
    judgement: Judgement = Judgement()

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        curriculum = problem.context.curriculum
        count, (growth, curves) = curriculum.num_concepts, self.growth.fit(key, problem)
        shelves = Shelves.of(curriculum, min(self.shelf, -(-curriculum.num_exercises // count)))
        steps = _steps(problem.train, count)
        return {"growth": growth, "shelves": shelves.exercises, "steps": steps}, curves

    def policy(self, params: PyTree, context: Context) -> Tutor:
        params, context = jax.tree.map(jnp.asarray, (params, context))
        ensemble = self.growth.ensemble(params["growth"], context.curriculum)
        return Tutor(ensemble, params["shelves"], params["steps"], context, self.judgement)


def _steps(logs: Logs, count: int) -> Array:
    """`[C, C]`: how often an answer on the row's concept was followed by one on the column's."""
    answers = jax.tree.map(jnp.asarray, logs.answers)
    earlier, later = answers.concepts[:-1, :, None], answers.concepts[1:, None]
    valid = (answers.mask & ~answers.first)[1:, None, None] & (earlier >= 0) & (later >= 0)
    return jnp.zeros((count, count)).at[earlier, later].add(1.0 * valid)
