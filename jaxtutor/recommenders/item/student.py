"""Summaries of one student's history `[T]` that several item-level methods share."""

import jax.numpy as jnp

from jaxtutor.base import Array, Interactions
from jaxtutor.kernels.exercises import tally


def counts(history: Interactions, num_concepts: int) -> tuple[Array, Array]:
    """Attempts and right answers on each concept, both `[C]`."""
    right = history.mask & history.correct
    return tally(history.concepts, history.mask, num_concepts), tally(
        history.concepts, right, num_concepts
    )


def need(upcoming: Array, history: Interactions) -> Array:
    """`upcoming` `[C]` times the share of wrong answers on each concept, which is 1 if unseen."""
    attempts, right = counts(history, len(upcoming))
    return upcoming * (1 - right / jnp.maximum(attempts, 1))


def last_steps(answers: Interactions, num_concepts: int) -> Array:
    """The step of the last answer on each concept, or -1, `[C]`."""
    valid = answers.mask[:, None] & (answers.concepts >= 0)
    steps = jnp.where(valid, jnp.arange(len(valid))[:, None], -1)
    return jnp.full(num_concepts, -1).at[answers.concepts].max(steps)


def last_wrong(answers: Interactions, num_concepts: int) -> Array:
    """Whether the last answer on each concept was wrong, `[C]`; False if there was none."""
    last = last_steps(answers, num_concepts)
    return (last >= 0) & ~jnp.asarray(answers.correct)[last]
