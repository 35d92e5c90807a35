"""Estimators that reweight the log. They need `log_prob` on both the log and the target.

`health["ess"]` `[T]` is the effective sample size. For a deterministic policy it collapses within a
few steps, and the value then means nothing.
"""

import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Estimate, Target, Trajectory
from jaxtutor.kernels.importance import effective_sample_size, importance_ratios
from jaxtutor.ope.fqe import FQE, Residuals
from jaxtutor.ope.problem import episode_weights, unseen_share


class WIS(struct.PyTreeNode):
    """Per-decision weighted importance sampling (Precup et al. 2000). It fits nothing."""

    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> Estimate:
        """As `FQE.estimate`."""
        no_model = Residuals(jnp.zeros(len(logged.action)), logged.reward)
        return reweight(no_model, logged, target, num_actions, weight)


class WDR(struct.PyTreeNode):
    """Weighted doubly robust (Thomas and Brunskill 2016): FQE, plus its reweighted residuals."""

    fqe: FQE = FQE()

    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> Estimate:
        """As `FQE.estimate`."""
        residuals = self.fqe.residuals(key, logged, target, num_actions, weight)
        return reweight(residuals, logged, target, num_actions, weight)


def reweight(
    residuals: Residuals, logged: Trajectory, target: Target, num_actions: int, weight: Array | None
) -> Estimate:
    """A model's value, corrected by its errors along the episodes that the policy would follow."""
    if logged.log_prob is None or target.log_prob is None:
        raise ValueError("Importance weights need `log_prob` on the log and on the target.")
    weight = episode_weights(logged, weight)
    ratios = importance_ratios(target.log_prob - logged.log_prob, weight)
    value = jnp.average(residuals.first + (ratios * residuals.errors).sum(1), 0, weight)
    ess = effective_sample_size(ratios, weight)
    return Estimate(value, {"ess": ess, "unseen": unseen_share(logged, target, num_actions)})
