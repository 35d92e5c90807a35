"""CSEAL (Liu et al. 2019): an actor-critic that moves only near its last concept on the graph.

The state is the observer's traced mastery and the goal, and the policy learns from full returns.
Cognitive navigation keeps the concepts near the last one that are targets or lead to one. If there
are none, the targets themselves are offered, and a task with no target counts every concept as one.

The reward is each step's share of the final gain, not one sum at the end.
"""

import jax.numpy as jnp

from jaxtutor.base import Array, PyTree, rate
from jaxtutor.kernels.graphs import first_nonempty, leading_to, reachable
from jaxtutor.recommenders.base import Problem
from jaxtutor.recommenders.path.agent import Agent
from jaxtutor.recommenders.path.player import Turn


class CSEAL(Agent):
    gae_lambda: float = rate(1.0, high=1.0)

    def prepare(self, key: Array, problem: Problem) -> PyTree:
        before = jnp.asarray(problem.context.prerequisites)
        return {"near": neighbourhoods(before), "reaches": reachable(before)}

    def allowed(self, turn: Turn) -> Array:
        fixed, last = turn.params["fixed"], turn.observation.action
        teachable = turn.context.curriculum.teachable
        targets = first_nonempty(turn.observation.goal > 0, teachable)
        near = (last < 0) | jnp.asarray(fixed["near"])[last]
        useful = leading_to(fixed["reaches"], targets) & teachable
        return first_nonempty(near & useful, targets & teachable, teachable)


def neighbourhoods(before: Array) -> Array:
    """For prerequisites `[C, C]`, the concepts near each row's, `[C, C]` bool.

    They are itself, its successors, its prerequisites, and their prerequisites and successors.
    """
    linked = before | before.T
    return jnp.eye(len(before), dtype=bool) | linked | leading_to(before.T, linked)
