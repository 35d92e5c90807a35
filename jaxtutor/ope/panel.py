"""All four estimators on one log, with FQE and doubly robust sharing one Q."""

from flax import struct

from jaxtutor.base import Array, Estimate, Target, Trajectory
from jaxtutor.kernels.returns import discounted_return
from jaxtutor.ope.dualdice import DualDICE
from jaxtutor.ope.fqe import FQE, direct_estimate
from jaxtutor.ope.importance import WIS, reweight

ESTIMATORS = ("fqe", "wis", "dualdice", "wdr")


class Panel(struct.PyTreeNode):
    """The estimators' settings."""

    fqe: FQE = FQE()
    dualdice: DualDICE = DualDICE()
    # False refits Q on the whole log whatever `weight` says, so that FQE varies only by its seed.
    resample_fqe: bool = struct.field(pytree_node=False, default=True)

    def estimand(self, estimator: str, rewards: Array) -> Array:
        """The value that `estimator` aims at, given the true mean reward at each step, `[T]`."""
        return discounted_return(
            rewards, self.dualdice.discount if estimator == "dualdice" else 1.0
        )

    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> dict[str, Estimate]:
        """What each of `ESTIMATORS` would return alone."""
        inputs, own = (logged, target, num_actions), weight if self.resample_fqe else None
        residuals = self.fqe.residuals(key, *inputs, own)
        return {
            "fqe": direct_estimate(residuals, *inputs, own),
            "wis": WIS().estimate(key, *inputs, weight),
            "dualdice": self.dualdice.estimate(key, *inputs, weight),
            "wdr": reweight(residuals, *inputs, weight),
        }
