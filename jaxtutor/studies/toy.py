"""Runs the estimators on the toy, beside its exact values."""

import jax
import numpy as np
import pandas as pd

from jaxtutor.base import Estimate
from jaxtutor.checkpoint import Arrays, Store, stage_name
from jaxtutor.learning.sweep import progress
from jaxtutor.ope import health
from jaxtutor.ope.bootstrap import bootstrap
from jaxtutor.ope.panel import ESTIMATORS, Panel
from jaxtutor.stats.intervals import from_replicates
from jaxtutor.toy import problem, trial


def estimates(
    panel: Panel, store: Store, seed: int, episodes: int, horizon: int, replicates: int
) -> pd.DataFrame:
    """Each estimator's value of the toy's five policies, from one log of the uniform one."""
    students, policies = problem.students(), problem.policies()

    def compute() -> Arrays:
        log_key, replay_key, fit_key = jax.random.split(jax.random.key(seed), 3)
        draw, choices = jax.jit(trial.draw_log, static_argnums=(3, 4)), jax.jit(trial.choices)
        logged, seen = draw(log_key, students, policies["uniform"], episodes, horizon)
        found = {}
        with progress(f"Estimators on the toy, horizon {horizon}", len(policies)) as bar:
            for name, policy in policies.items():
                log = logged, choices(replay_key, policy, logged, seen)[0], np.arange(episodes)
                found[name] = as_arrays(
                    bootstrap(fit_key, panel, *log, problem.ACTIONS, replicates)
                )
                bar.update()
        return found

    saved = store.get(stage_name("toy", panel, seed, episodes, horizon, replicates), compute)
    exact = {name: students.expected_rewards(policy, horizon) for name, policy in policies.items()}
    rows = []
    for estimator in ESTIMATORS:
        for name in policies:
            estimate = Estimate(saved[name][estimator], saved[name]["health"][estimator])
            status = health.status(estimate, exact["uniform"].sum())
            found, truth = from_replicates(estimate.value), panel.estimand(estimator, exact[name])
            shown = (
                [np.nan] * 3 if health.NOT_ESTIMABLE in status else [found.value, *found.bounds()]
            )
            rows.append((estimator, name, shown[0], float(truth), *shown[1:], status))
    columns = ["estimator", "policy", "estimate", "truth", "low", "high", "status"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(miss=table.estimate / table.truth - 1, horizon=horizon, synthetic=True)


def rankings(table: pd.DataFrame) -> pd.DataFrame:
    """Whether each estimator puts the policies of `estimates` in their true order."""
    rows = [
        (
            *key,
            own.estimate.count(),
            own.estimate.rank().equals(own.truth.rank()),
            own.miss.abs().max(),
        )
        for key, own in table.groupby(["estimator", "horizon"], sort=False)
    ]
    columns = ["estimator", "horizon", "estimable", "ranked", "worst_miss"]
    return pd.DataFrame(rows, columns=columns).assign(synthetic=True)


def as_arrays(found: dict[str, Estimate]) -> Arrays:
    """A panel's estimates as a stage holds them: each value by name, and `health` likewise."""
    checks = {name: estimate.health for name, estimate in found.items()}
    return {name: estimate.value for name, estimate in found.items()} | {"health": checks}
