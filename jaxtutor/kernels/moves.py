"""Hierarchical actions on a prerequisite graph of `C` concepts: first a move, then its concept."""

import enum

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


class Move(enum.IntEnum):
    STAY = 0
    ADVANCE = 1
    REVIEW = 2
    JUMP = 3  # any other concept. A real teacher may jump; a hierarchical policy does not.


def table(edges: Array, usable: Array) -> Array:
    """The move `[C + 1, C]` from each concept to each other. Row -1 is a new student's.

    `edges` `[C, C]` bool is acyclic, from a prerequisite to its successor, and only `usable` `[C]`
    concepts are advanced to or reviewed. With no successor, advancing starts afresh at a concept
    that needs none, so that every concept can be reached from every other.
    """
    chex.assert_shape(edges, (len(usable), len(usable)))
    roots, same = usable & ~(edges & usable[:, None]).any(0), jnp.eye(len(usable), dtype=bool)
    onward, back, same = (jnp.pad(x, ((0, 1), (0, 0))) for x in (edges, edges.T, same))
    onward, back = onward & usable, back & usable
    onward = jnp.where(onward.any(1, keepdims=True), onward, roots)
    kinds = [Move.STAY, Move.REVIEW, Move.ADVANCE]
    return jnp.select([same, back, onward], kinds, Move.JUMP).astype(jnp.int8)


def log_probs(move_logits: Array, concept_logits: Array, moves: Array) -> Array:
    """log P(move) + log P(concept | move), `[C]`, where `moves` `[C]` is a row of `table`.

    `move_logits` is `[4]`. A move with no concept gets no probability.
    """
    chex.assert_equal_shape([concept_logits, moves])
    member = moves == jnp.arange(len(Move))[:, None]
    # A large finite number, since an empty move's -inf would make the gradient NaN.
    within = jax.nn.log_softmax(jnp.where(member, concept_logits, -1e9))
    first = jax.nn.log_softmax(jnp.where(member.any(1), move_logits, -1e9))
    return jnp.sum(first[:, None] + within, 0, where=member)


def choose(log_probs: Array, moves: Array) -> Array:
    """The likeliest concept `[]` of the likeliest move but a jump. Both inputs are `[C]`."""
    member = moves == jnp.arange(Move.JUMP)[:, None]
    inside = jnp.where(member, log_probs, -jnp.inf)
    return inside[jax.nn.logsumexp(inside, 1).argmax()].argmax()
