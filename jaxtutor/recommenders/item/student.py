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
