"""The four diagnostics. `S` counts states, `A` actions and `D` data sets."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from jaxtutor.kernels.returns import returns_to_go

Array = jax.Array


def return_correlation(rewards: Array, baseline: Array, by_step: bool = True) -> Array:
    """Diagnostic 1: the Pearson correlation of two rewards' returns-to-go, each `[N, T]`.

    Returns-to-go mostly measure how many steps are left, so each step's mean is removed first;
    `by_step=False` pools the steps instead. NaN if either return does not vary.
    """
    chex.assert_rank(rewards, 2)
    chex.assert_equal_shape([rewards, baseline])

    def centred(reward: Array) -> Array:
        # Subtracting an episode first makes a constant reward exactly zero, not rounding noise.
        returns = returns_to_go(reward - reward[0] if by_step else reward)
        return returns - returns.mean(axis=0 if by_step else None)

    x, y = centred(rewards), centred(baseline)
    return jnp.clip(jnp.sum(x * y) / (jnp.linalg.norm(x) * jnp.linalg.norm(y)), -1, 1)


class Overlap(NamedTuple):
    support: Array  # the teacher's median probability of the policy's choice, over uniform
    rare: Array  # share of choices for which that multiple is under `rare_below`
    unseen: Array  # share of choices that the raw log never shows in that situation
    agreement: Array  # share of states with the same first choice
    top_overlap: Array  # mean share of the top k actions that both have
    disjoint: Array  # share of states whose top k actions have nothing in common


def action_overlap(
    chosen: Array,
    preferences: Array,
    teacher: Array,
    counts: Array,
    k: int = 5,
    rare_below: float = 0.1,
) -> Overlap:
    """Diagnostic 2: does the log cover what the policy does?

    Args:
        chosen: `[S]` the policy's action in each state.
        preferences: `[S, A]` its scores for all actions.
        teacher: `[S, A]` the probabilities of the policy that made the log.
        counts: `[S, A]` how often the log shows each action in a situation like each state's.
        k: how many of the best actions to compare.
        rare_below: the multiple of uniform under which the teacher rarely takes an action.
    """
    chex.assert_equal_shape([preferences, teacher, counts])
    chex.assert_shape(chosen, teacher.shape[:1])
    states, num_actions = jnp.arange(len(chosen)), teacher.shape[1]
    ours, theirs = (jax.lax.top_k(x, min(k, num_actions))[1] for x in (preferences, teacher))
    shared = (ours[:, :, None] == theirs[:, None, :]).any(-1).mean(-1)
    support = teacher[states, chosen] * num_actions
    return Overlap(
        support=jnp.median(support),
        rare=jnp.mean(support < rare_below),
        unseen=jnp.mean(counts[states, chosen] == 0),
        agreement=jnp.mean(ours[:, 0] == theirs[:, 0]),
        top_overlap=shared.mean(),
        disjoint=jnp.mean(shared == 0),
    )


class Similarity(NamedTuple):
    agreement: Array  # share of states with the same first choice
    distance: Array  # mean Jensen-Shannon distance: 0 for equal, 1 for disjoint distributions


def policy_similarity(p: Array, q: Array) -> Similarity:
    """Diagnostic 3: are two policies, given as probabilities `[S, A]`, really one?"""
    chex.assert_rank(p, 2)
    chex.assert_equal_shape([p, q])
    middle, divergence = (p + q) / 2, jax.scipy.special.rel_entr
    bits = (divergence(p, middle) + divergence(q, middle)).sum(-1) / (2 * jnp.log(2))
    return Similarity(jnp.mean(p.argmax(-1) == q.argmax(-1)), jnp.sqrt(bits.clip(0, 1)).mean())


class Replication(NamedTuple):
    sign: Array  # 1 or -1 if every interval lies on that side of zero, else 0
    flipped: Array  # whether two intervals lie on opposite sides


def cross_dataset(low: Array, high: Array) -> Replication:
    """Diagnostic 4: does a difference, with bounds `[D]`, keep its sign on every data set?"""
    chex.assert_rank(low, 1)
    chex.assert_equal_shape([low, high])
    better, worse = jnp.greater(low, 0), jnp.less(high, 0)
    return Replication(better.all().astype(int) - worse.all(), better.any() & worse.any())
