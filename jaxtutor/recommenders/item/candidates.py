"""The pool of candidates in which a method then searches for a list.

A filter that reads only concepts ties all exercises of one concept set, and a bank can hold
hundreds of them. So a set enters the pool with its `per_set` best exercises, and its others come
after those of every other set. Within a set, the best are those whose difficulty among training
students is nearest the target, and then the lowest numbered. Sets that tie go by their concepts'
numbers.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, choice, size, take
from jaxtutor.kernels.exercises import cosine_to, success_chance
from jaxtutor.recommenders.base import Context, Ranker, Ranking
from jaxtutor.recommenders.item import student

_BEYOND = 2.0  # more than any distance, whose two terms each lie in [0, 1]


def nearest(
    distance: Array, miss: Array, concepts: Array, allowed: Array, count: int, per_set: int
) -> Ranking:
    """The `count` allowed exercises of least `distance`, with those beyond `per_set` last.

    `miss` orders each set of `concepts` `[E, K]`. It, `distance` and `allowed` are `[E]`.
    """
    sets, place = jnp.sort(concepts, -1), jnp.arange(len(concepts))
    order = jnp.lexsort((miss, *sets.T[::-1]))
    opens = jnp.any(sets[order] != jnp.roll(sets[order], 1, 0), -1)
    allowed = jnp.asarray(allowed)[order]
    before = jnp.cumsum(allowed) - allowed
    surplus = before - before[jax.lax.cummax(opens * place)] >= per_set
    found = Ranking.top(-distance[order] - _BEYOND * surplus, allowed, count)
    return found.replace(exercises=jnp.where(found.valid, order[found.exercises], -1))


class NeedFilter(Ranker):
    """A method whose candidates match the student's need and a target chance of success.

    `NEEDS` names its predictor of the next concept, then that of mastery.
    """

    pool: int = size(150)  # raised to the list's length
    per_set: int = size(10)  # a value of at least `pool` lifts the limit
    # "toward" measures 1 - cos(need, q). "away" measures cos, so prefers what is not needed.
    cosine: str = choice("toward", "away")

    def candidates(
        self, context: Context, history: Interactions, allowed: Array, success: Array
    ) -> Ranking:
        """The pool, by `distance` = sqrt(cosine term^2 + (`success` - chance)^2).

        Its `reasons` are that distance, the `chance` of success, and the cosine to the `need`.
        """
        curriculum = context.curriculum
        upcoming, mastery = (context.models[name].believed(history) for name in self.NEEDS)
        need = cosine_to(student.need(upcoming, history), curriculum.concepts)
        chance = success_chance(mastery, curriculum.concepts)
        distance = jnp.hypot({"toward": 1 - need, "away": need}[self.cosine], success - chance)
        miss, count = jnp.abs(1 - curriculum.difficulty - success), max(self.pool, context.length)
        pool = nearest(distance, miss, curriculum.concepts, allowed, count, self.per_set)
        reasons = {"distance": distance, "chance": chance, "need": need}
        return pool.replace(reasons=take(reasons, pool.exercises))


def listed(pool: Ranking, places: Array, scores: Array) -> Ranking:
    """The exercises at distinct `places` `[N]` of a pool `[P]`, ordered by `scores` `[P]`."""
    return pool.reranked(scores, len(places), jnp.zeros_like(pool.valid).at[places].set(True))
