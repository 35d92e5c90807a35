"""What is counted, not learned: how hard each exercise is, and how a student has fared.

Difficulty rests on fresh attempts, since a retry straight after a hint says little about the next
student's first try.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import logit

from jaxtutor.base import Array, Interactions, PyTree
from jaxtutor.kernels.exercises import mean_over, tally
from jaxtutor.nets.blocks import lookup
from jaxtutor.recommenders.base import Logs
from jaxtutor.recommenders.item.student import last_steps

TRAITS, EVIDENCE = 5, 6
RESIDUAL = 0  # the column of `by_concept` that says how much better than expected a student did
_MEMORY = 40  # answers, over which recency fades


def fresh(answers: Interactions) -> Array:
    """Which of `[T]` are not retries of the answer before."""
    exercise = jnp.where(answers.mask, answers.exercise, -1)
    retry = (exercise >= 0) & (exercise == jnp.append(-1, exercise[:-1])) & ~answers.first
    return answers.mask & ~retry


def count_bank(logs: Logs, num_exercises: int, num_concepts: int) -> tuple[PyTree, Logs]:
    """The bank's counts, and the logs with each answer's share of them as its `memo`.

    `traits` takes that share out again, or a training answer would reveal itself.
    """
    answers = logs.answers
    counted, right = 1.0 * fresh(answers), 1.0 * answers.correct
    owner, students = jnp.cumsum(answers.first) - 1, len(logs.lengths)
    overall = (counted @ right + 1) / (counted.sum() + 2)
    ahead = jax.ops.segment_sum(counted * (right - overall), owner, students)
    ability = ahead / (jax.ops.segment_sum(counted, owner, students) + 5)
    memo = counted[:, None] * jnp.stack([jnp.ones_like(right), right, ability[owner]], -1)
    tries, wins = (tally(answers.concepts, x, num_concepts) for x in (counted, counted * right))
    bank = {
        "exercises": jax.ops.segment_sum(memo, answers.exercise, num_exercises),
        "concepts": (wins + 10 * overall) / (tries + 10),
    }
    return bank, logs.replace(answers=answers.replace(memo=memo))


def traits(bank: PyTree, asked: Interactions) -> Array:
    """`[..., TRAITS]`. The first is the logit of a right answer among training students.

    The others are that logit shrunk further, its concepts' logit, the attempts behind it, and the
    ability of those who made them.
    """
    counts = lookup(bank["exercises"], asked.exercise) - (0 if asked.memo is None else asked.memo)
    tries, wins, ability = jnp.unstack(counts, axis=-1)
    usual = mean_over(bank["concepts"], asked.concepts)
    shares = [(wins + weight * usual) / (tries + weight) for weight in (4, 20)]
    return jnp.stack(
        [*map(logit, (*shares, usual)), jnp.log1p(tries) / 3, 5 * ability / (tries + 4)], -1
    )


def by_concept(bank: PyTree, history: Interactions) -> tuple[Array, Array]:
    """The evidence `[C, EVIDENCE]`, 0 for a concept not met, and the residual over all, `[]`.

    Its columns are the mean residual of fresh attempts, that of recent ones, the log counts of
    right and wrong answers, the last outcome, and recency.
    """
    count, steps = len(bank["concepts"]), jnp.arange(len(history.mask))
    latest = jnp.max(steps * history.mask)
    counted, right = 1.0 * fresh(history), history.mask & history.correct
    residual = counted * (right - jax.nn.sigmoid(traits(bank, history)[:, 0]))
    recency = jnp.exp(jnp.minimum(steps - latest, 0) / _MEMORY)
    rows = jnp.stack(
        [residual, counted, recency * residual, recency * counted, right, history.mask & ~right], -1
    )
    rows = rows[:, None] * (history.concepts >= 0)[..., None]
    ahead, tries, lately, recent, wins, losses = (
        jnp.zeros((count, 6)).at[history.concepts].add(rows).T
    )
    last = last_steps(history, count)
    columns = (
        3 * ahead / (tries + 3),
        3 * lately / (recent + 1),
        jnp.log1p(wins) / 2,
        jnp.log1p(losses) / 2,
        (last >= 0) * (right[last] - 0.5),
        (last >= 0) * recency[last],
    )
    return jnp.stack(columns, -1), 3 * residual.sum() / (counted.sum() + 5)


def by_exercise(history: Interactions, exercises: Array) -> Array:
    """The log counts `[L, 2]` of right and wrong answers to each of `exercises` `[L]`."""
    outcomes = jnp.stack([history.correct, ~history.correct], -1) & history.mask[:, None]
    return jnp.log1p(1.0 * (exercises[:, None] == history.exercise) @ outcomes)
