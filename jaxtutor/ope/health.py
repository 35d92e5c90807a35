"""Reads an estimator's health checks, on the host."""

import numpy as np
from flax import struct

from jaxtutor.base import Estimate, rate

OK, NOT_ESTIMABLE = "ok", "not estimable"


class Limits(struct.PyTreeNode):
    """What a healthy estimate keeps to."""

    ess: float = rate(30.0)  # the least effective sample size at any step
    drift: float = rate(0.1)  # as a share of the logged return
    imbalance: float = rate(0.05)
    unseen: float = rate(0.1, high=1.0)


def status(estimate: Estimate, scale: float, limits: Limits = Limits()) -> str:
    """`ok`, or `unreliable: ...` or `not estimable: ...` with the reason.

    `estimate` holds replicates `[R]`, as `bootstrap` returns them. `scale` is a typical return.
    """
    health = {name: np.asarray(values) for name, values in estimate.health.items()}
    if "ess" in health and not (enough := np.median(health["ess"], 0) >= limits.ess).all():
        return (
            f"{NOT_ESTIMABLE}: the effective sample size is under {limits.ess:g} "
            f"at step {enough.argmin() + 1}"
        )
    if not np.isfinite(estimate.value).all():
        return f"{NOT_ESTIMABLE}: the fit is not finite"
    if health["unseen"].mean() > limits.unseen:
        return f"unreliable: the log never takes {health['unseen'].mean():.0%} of its actions"
    if "excess" in health and np.mean(health["excess"] != 0) > 0.5:
        return "unreliable: Q ran past what any policy could earn"
    if "drift" in health and abs(health["drift"].mean()) > limits.drift * abs(scale):
        return "unreliable: Q has not converged"
    if "imbalance" in health and health["imbalance"].mean() > limits.imbalance:
        return "unreliable: no reweighting of the log matches the policy"
    return OK
