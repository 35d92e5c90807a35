"""Diagnostics 1 to 3 on one data set, as tables. With several training seeds, the worst counts."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd
from scipy import special

from jaxtutor.checkpoint import Arrays
from jaxtutor.kernels import diagnostics
from jaxtutor.studies.screen.config import BASELINE, Marks, Variant
from jaxtutor.studies.screen.evaluation import LOGGED, TEACHER, UNIFORM, Evaluations
from jaxtutor.studies.screen.setting import Setting
from jaxtutor.studies.screen.training import Trajectories

CORRELATION, OVERLAP, PAIRWISE, REPLICATION = (
    "1_return_correlation",
    "2_action_overlap",
    "3_pairwise",
    "4_cross_dataset",
)
_correlation = jax.jit(diagnostics.return_correlation, static_argnames="by_step")
_overlap, _similarity = jax.jit(diagnostics.action_overlap), jax.jit(diagnostics.policy_similarity)


def correlations(
    trajectories: Trajectories, variants: Sequence[Variant], marks: Marks
) -> pd.DataFrame:
    """Diagnostic 1, on the penalised returns that each transformer would be conditioned on."""

    def measure(variant: Variant, by_step: bool = True) -> float:
        pair = trajectories.rewards(variant), trajectories.rewards(variant.baseline)
        return float(_correlation(*pair, by_step=by_step))

    table = pd.DataFrame(
        {
            "policy": v.name,
            "reward": v.reward,
            "penalty": float(v.penalty),
            "correlation": measure(v),
            "pooled": measure(v, by_step=False),
            "unpenalised": measure(v._replace(penalty=0.0)),
        }
        for v in variants
        if v.reward != BASELINE
    )
    return table.assign(passed=table.correlation.abs() <= marks.correlation)


def overlaps(setting: Setting, evaluations: Evaluations) -> pd.DataFrame:
    """Diagnostic 2, for every policy against the fitted teacher and the raw training log."""
    teacher, marks = np.exp(evaluations[TEACHER][0]["logits"]), setting.config.marks
    counts = np.asarray(setting.teacher[1].counts)[setting.at_probes(setting.test.latest)]
    rows = []
    for name, seeds in evaluations.items():
        if name != LOGGED:
            found = [
                jax.device_get(_overlap(s["chosen"], s["preferences"], teacher, counts))
                for s in seeds
            ]
            table = pd.DataFrame(found, dtype=float)
            worst = {"support": table.support.min(), "unseen": table.unseen.max()}
            rows.append({"policy": name, **table.mean(), **worst})
    table = pd.DataFrame(rows)
    table.loc[table.policy == UNIFORM, ["agreement", "top_overlap", "disjoint"]] = (
        np.nan
    )  # no ranks
    return table.assign(passed=(table.support >= marks.support) & (table.unseen <= marks.unseen))


def pairwise(evaluations: Evaluations, marks: Marks) -> pd.DataFrame:
    """Diagnostic 3, for every pair of policies that have a first choice.

    `distance` is between what they do, and `preference_distance` between two transformers' whole
    distributions.
    """
    names, rows = [name for name in evaluations if name not in (LOGGED, UNIFORM)], []
    for other, policy in itertools.combinations(names, 2):
        pair = evaluations[other], evaluations[policy]
        agreement, distance = _closest(*pair, "logits")
        transformers = all("requested" in seeds[0] for seeds in pair)
        preference = _closest(*pair, "preferences")[1] if transformers else np.nan
        passed = agreement <= marks.agreement or distance > marks.distance
        rows.append((policy, other, agreement, distance, preference, passed))
    columns = ["policy", "other", "agreement", "distance", "preference_distance", "passed"]
    return pd.DataFrame(rows, columns=columns)


def _closest(first: list[Arrays], second: list[Arrays], field: str) -> tuple[float, float]:
    """The highest agreement and least distance over like seeds. A baseline has only one."""
    found = [
        _similarity(*(special.softmax(x[seed % len(x)][field], -1) for x in (first, second)))
        for seed in range(max(len(first), len(second)))
    ]
    return float(max(x.agreement for x in found)), float(min(x.distance for x in found))
