"""KnowLP (Cheng et al. 2026): a walk on prerequisites that turns to similar concepts at a stall.

`Walker` holds the prerequisite agent (`concept`) and the difficulty agent (`exercise`), which here
earns for smoothness alone. The walk begins at the far end of the longest chain of unmastered
prerequisites of a target. After a stop that gained at most `tau`, the agent `similar` chooses among
the unmastered similar concepts. It hands back after a larger gain, or after `detours` stops.

The paper has a language model extract both graphs. Ours are the data set's own, or else
substitutes derived from the training logs. The prerequisite agent breaks ties between chains.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Interactions, PyTree, rate, size
from jaxtutor.kernels.graphs import far_ends, first_nonempty
from jaxtutor.recommenders.base import Context
from jaxtutor.recommenders.path.player import Choice, Turn
from jaxtutor.recommenders.path.walker import Walk, Walker


class Detouring(Walk):
    detours: Array  # [] the latest stops in a row that the similarity agent chose


class KnowLP(Walker):
    progress_weight: float = rate(0.0)
    tau: float = rate(0.001, high=1.0)  # the gain in mastery up to which a stop has stalled
    similar_threshold: float = rate(0.5, high=1.0)  # from which a similar concept is not offered
    detours: int = size(2)
    depth: int = size(30, low=0)  # the most prerequisites that the opening walks back through

    def remember(self, fixed: PyTree, context: Context, history: Interactions) -> Walk:
        return Detouring(**vars(super().remember(fixed, context, history)), detours=jnp.int32(0))

    def opening(self, fixed: PyTree, targets: Array, unmastered: Array) -> Array:
        return far_ends(fixed["before"], targets, unmastered, self.depth)

    def next_concept(
        self, key: Array, turn: Turn, memory: PyTree, moves: Array
    ) -> tuple[Walk, Array, dict[str, Choice]]:
        (key, similar_key), here, context = jax.random.split(key), memory.stop.concept, turn.context
        stalled = (here >= 0) & (memory.mastery[here] - memory.stop.arrival <= self.tau)
        turns = moves & stalled & (memory.detours < self.detours)
        _, onward, choices = super().next_concept(key, turn, memory, moves & ~turns)
        offered = context.curriculum.teachable & (memory.mastery < self.similar_threshold)
        allowed = first_nonempty(
            jnp.asarray(context.similar)[here] & offered, jnp.arange(len(offered)) == here
        )
        aside = self.choose(similar_key, turn, "similar", choices["concept"].inputs, allowed, turns)
        detours = jnp.where(moves, turns * (memory.detours + 1), memory.detours)
        concept = jnp.where(turns, aside.action, onward)
        return memory.replace(detours=detours), concept, choices | {"similar": aside}
