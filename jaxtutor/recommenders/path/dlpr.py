"""DLPR (Zhang et al. 2024): one agent walks from concept to concept, and one picks the exercises.

`Walker` holds both, the L-agent as `concept` and the P-agent as `exercise`, and the two messages
between them. Where the walk begins is our interpretation: the L-agent chooses among the unmastered
concepts that are targets or lead to one.
"""

from jaxtutor.base import Array, PyTree
from jaxtutor.kernels.graphs import leading_to, reachable
from jaxtutor.recommenders.base import Problem
from jaxtutor.recommenders.path.walker import Walker


class DLPR(Walker):
    def prepare(self, key: Array, problem: Problem) -> PyTree:
        fixed = super().prepare(key, problem)
        return fixed | {"reaches": reachable(fixed["before"])}

    def opening(self, fixed: PyTree, targets: Array, unmastered: Array) -> Array:
        return leading_to(fixed["reaches"], targets) & unmastered
