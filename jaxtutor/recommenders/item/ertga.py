"""ER-TGA, as the UniER benchmark describes it: diagnosis, then a tribal-alliance genetic algorithm.

Concepts diagnosed below `weak` are weak. The candidates are the exercises nearest to the weak
concepts and to the bank's mean difficulty. Tribes of bit masks over them evolve towards the sum of
seven `objectives`. An exercise's difficulty is the number of training students who ever failed it,
over its attempts, and a student's level is the mean difficulty of the exercises they solved.

Ours: the diagnosis is a student's share of right answers on a concept, with two answers of the
training students' average added. Alliances follow a round robin. A concept set's share of the pool
is limited (see `candidates`). The best mask is trimmed or filled to the list's length, one exercise
at a time and by the same fitness, and is taught nearest first.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Curriculum, Interactions, Metrics, PyTree, rate, size, take
from jaxtutor.kernels import lists, tribes
from jaxtutor.kernels.exercises import cosine_to
from jaxtutor.recommenders.base import Context, Logs, Problem, Ranker, Ranking
from jaxtutor.recommenders.item import student
from jaxtutor.recommenders.item.candidates import nearest


class ERTGA(Ranker):
    SIZES = {"quick": ("tribes=4", "population=12", "generations=10")}

    weak: float = rate(0.5, high=1.0)  # epsilon: a concept of lower mastery is weak
    pool: int = size(25)  # raised to the list's length
    per_set: int = size(10)  # a value of at least `pool` lifts the limit
    tribes: int = size(6)  # 1 is a plain genetic algorithm
    population: int = size(50)  # of each tribe
    generations: int = size(30)
    offspring: float = size(0.3, low=0)  # each operator's attempts, as a share of the pool's size
    crossover: float = rate(0.7, high=1.0)  # these three are `tribes.Chances`
    mutation: float = rate(1e-4, high=1.0)
    alliance: float = rate(0.3, high=1.0)

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        """Only counts: `difficulty` `[E]`, which is the mean for an exercise that nobody met."""
        curriculum = problem.context.curriculum
        failed = _students_who_failed(problem.train, curriculum.num_exercises)
        difficulty = failed / jnp.maximum(curriculum.attempts, 1)
        average = lists.mean(difficulty, curriculum.available)
        return {"difficulty": jnp.where(curriculum.available, difficulty, average)}, {}

    def rank(
        self, key: Array, params: PyTree, context: Context, history: Interactions, allowed: Array
    ) -> Ranking:
        curriculum, difficulty = context.curriculum, jnp.asarray(params["difficulty"])
        weak = (diagnose(curriculum, history) < self.weak) & curriculum.teachable
        pool = self.candidates(context, difficulty, weak, allowed)
        concepts = jnp.asarray(curriculum.concepts)[pool.exercises]
        known = student.counts(history, curriculum.num_concepts)[1] > 0
        level = level_of(difficulty, history)

        def fitness(mask: Array) -> Array:
            given = concepts, pool.reasons["difficulty"], pool.valid, level, known, weak
            return jnp.stack(list(objectives(mask, *given).values())).sum()

        start_key, key = jax.random.split(key)
        start = jax.random.bernoulli(
            start_key, 0.5, (self.tribes * self.population * len(concepts),)
        )
        start = start.reshape(self.tribes, self.population, -1)
        chances = tribes.Chances(self.crossover, self.mutation, self.alliance)
        offspring = max(round(self.offspring * len(concepts)), 1)
        best, _, _ = tribes.evolve(key, fitness, start, self.generations, offspring, chances)
        best = tribes.resize(fitness, best, pool.valid, context.length)
        return pool.reranked(pool.scores, context.length, best)

    def candidates(
        self, context: Context, difficulty: Array, weak: Array, allowed: Array
    ) -> Ranking:
        """The pool for the `weak` concepts `[C]`. `difficulty` and `allowed` are `[E]`."""
        concepts, count = context.curriculum.concepts, max(self.pool, context.length)
        weakness, miss = cosine_to(1.0 * weak, concepts), jnp.abs(difficulty - difficulty.mean())
        distance = jnp.hypot(1 - weakness, miss)
        pool = nearest(distance, miss, concepts, allowed, count, self.per_set)
        reasons = {"distance": distance, "difficulty": difficulty, "weakness": weakness}
        return pool.replace(reasons=take(reasons, pool.exercises))


def diagnose(curriculum: Curriculum, history: Interactions) -> Array:
    """The mastery `[C]` that one `history` `[T]` shows."""
    attempts, right = student.counts(history, curriculum.num_concepts)
    usual = (curriculum.concept_right + 1) / (curriculum.concept_attempts + 2)
    return (right + 2 * usual) / (attempts + 2)


def level_of(difficulty: Array, history: Interactions) -> Array:
    """The mean `difficulty` `[E]` of the exercises solved in `[T]`, or of all if none was. `[]`."""
    right = history.mask & history.correct & (history.exercise >= 0)
    solved = jnp.zeros(len(difficulty), bool).at[history.exercise].max(right)
    return lists.mean(difficulty, solved | ~solved.any())


def objectives(
    mask: Array,
    concepts: Array,
    difficulty: Array,
    valid: Array,
    level: Array,
    known: Array,
    weak: Array,
) -> Metrics:
    """The seven parts of the fitness of `mask` `[P]`, each `[]` and in [0, 1].

    The pool has `concepts` `[P, K]`, and `difficulty` and `valid` `[P]`. The student has a `level`
    `[]`, and `known` (once answered rightly) and `weak` concepts `[C]`.
    """
    mask = mask & valid
    return {
        "accuracy": lists.accuracy(difficulty, level, mask),
        "novelty": lists.novelty(concepts, known, mask),
        "diversity": lists.diversity(concepts, mask),
        "proximity": 1 - jnp.abs(lists.mean(difficulty, mask) - level),
        "coverage": lists.coverage(concepts, weak, mask),
        "quantity": lists.mean(mask, valid),
        "smoothness": 1 - lists.total_step(difficulty, mask) / jnp.maximum(mask.sum() - 1, 1),
    }


def _students_who_failed(logs: Logs, num_exercises: int) -> Array:
    """`[E]`: a student who failed an exercise several times counts once."""
    answers = logs.answers
    who = jnp.repeat(
        jnp.arange(len(logs.lengths)), logs.lengths, total_repeat_length=len(answers.mask)
    )
    failed = jnp.where(answers.correct | ~answers.mask, -1, answers.exercise)
    who, failed = jax.lax.sort((who, failed), num_keys=2)
    first = (jnp.diff(who, prepend=-1) != 0) | (jnp.diff(failed, prepend=-1) != 0)
    return jnp.zeros(num_exercises).at[failed].add(1.0 * (first & (failed >= 0)))
