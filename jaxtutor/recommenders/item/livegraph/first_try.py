"""A control that shows how much of LiveGraph's score needs no model of the student."""

from jaxtutor.base import Array, Interactions, Metrics, PyTree
from jaxtutor.recommenders.base import Context, Problem, Ranker, Ranking
from jaxtutor.recommenders.item.livegraph import evidence


class FirstTry(Ranker):
    """The exercises that training students most often failed at a fresh attempt."""

    KIND = "control"

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        curriculum = problem.context.curriculum
        bank, _ = evidence.count_bank(
            problem.train, curriculum.num_exercises, curriculum.num_concepts
        )
        return -evidence.traits(bank, curriculum.bank)[:, 0], {}

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        return Ranking.top(params, allowed, context.length)
