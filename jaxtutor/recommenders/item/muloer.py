"""MulOER-SAN (Ren, Liang, Shang and Zhang 2023): self-attention, a filter, and a sparrow search.

Two self-attention networks predict the next concept and mastery. The filter keeps the exercises
nearest to the student's need and to a chance of `failure`. A sparrow search from a chaotic start
then looks for a list that is diverse and whose difficulty rises smoothly, and the list is taught
from easy to hard. Difficulty is the student's predicted chance of failure.

Ours: the filter's cosine points toward the need, and a concept set's share of the pool is limited
(see `candidates`). The form of the smoothness term is ours too: fitness is the mean Euclidean
distance between the list's concept vectors, less `smoothness` times the mean squared step in
difficulty.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, PyTree, rate, size
from jaxtutor.kernels import lists, sparrow
from jaxtutor.recommenders.base import Context, Ranking
from jaxtutor.recommenders.item.candidates import NeedFilter, listed


class MulOER(NeedFilter):
    NEEDS = ("next_concept_attention", "simplekt")
    SIZES = {"quick": ("population=16", "rounds=20")}

    pool: int = size(200)
    failure: float = rate(0.7, high=1.0)  # delta: the desired chance of a wrong answer
    smoothness: float = rate(1.0)  # lambda
    population: int = size(50)
    rounds: int = size(200)
    producers: float = rate(0.3, high=1.0)  # these three are `sparrow.Roles`
    scouts: float = rate(0.3, high=1.0)
    safety: float = rate(0.8, high=1.0)

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        pool = self.candidates(context, history, allowed, 1 - self.failure)
        concepts = jnp.asarray(context.curriculum.concepts)[pool.exercises]
        distances, chance = lists.euclidean_distances(concepts), pool.reasons["chance"]

        def fitness(chosen: Array) -> Array:
            spread = lists.mean_between(distances, chosen)
            return spread - self.smoothness * lists.mean_squared_step(chance[chosen])

        start_key, key = jax.random.split(key)
        count = jnp.maximum(pool.valid.sum(), context.length)
        flock = sparrow.chaotic_flock(start_key, self.population, context.length, count)
        roles = sparrow.Roles(self.producers, self.scouts, self.safety)
        best, _ = sparrow.search(key, fitness, flock, count, self.rounds, roles)
        return listed(pool, best, chance)
