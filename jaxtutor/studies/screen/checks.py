"""Diagnostics 1 to 3 on one data set, as tables. With several training seeds, the worst counts."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import special

from jaxtutor.checkpoint import Arrays
from jaxtutor.kernels import diagnostics
from jaxtutor.studies.screen.config import BASELINE, Marks, Variant
from jaxtutor.studies.screen.evidence import LOGGED, UNIFORM, Evidence

CORRELATION, OVERLAP, PAIRWISE, REPLICATION = (
    "1_return_correlation",
    "2_action_overlap",
    "3_pairwise",
    "4_cross_dataset",
)
_correlation = jax.jit(diagnostics.return_correlation, static_argnames="by_step")
_overlap, _similarity = jax.jit(diagnostics.action_overlap), jax.jit(diagnostics.policy_similarity)


def correlations(
    rewards: Callable[[Variant], np.ndarray],
    variants: Sequence[Variant],
    marks: Marks,
    published: bool = False,
) -> pd.DataFrame:
    """Diagnostic 1, on the penalised returns that each transformer would be conditioned on.

    `rewards` gives a variant's, `[N, T]`. `correlation` is the figure that the protocol judges.
    """

    def measure(variant: Variant, by_step: bool = not published) -> float:
        pair = rewards(variant), rewards(variant.baseline)
        return float(_correlation(*pair, by_step=by_step))

    rows = [
        (
            v.name,
            *v,
            measure(v),
            measure(v, True),
            measure(v, False),
            measure(v._replace(penalty=0)),
        )
        for v in variants
        if v.reward != BASELINE
    ]
    numbers = ["penalty", "correlation", "centred", "pooled", "unpenalised"]
    table = pd.DataFrame(rows, columns=["policy", "reward", *numbers])
    table = table.astype(dict.fromkeys(numbers, float))
    return table.assign(passed=table.correlation.abs() <= marks.correlation)


def overlaps(evidence: Evidence) -> pd.DataFrame:
    """Diagnostic 2, for every policy against the estimated teacher and the raw training log."""
    log = {"teacher": evidence.teacher, "counts": evidence.counts}
    measure, rows = functools.partial(_overlap, **log, rare_below=evidence.marks.rare_below), []
    for name, seeds in evidence.evaluations.items():
        if name != LOGGED:
            found = np.array(
                [measure(seed["chosen"], seed["preferences"]) for seed in seeds], float
            )
            ranks = [np.nan] * 3 if name == UNIFORM else found[:, 3:].mean(0)
            rows.append((name, found[:, 0].min(), *found[:, 1:3].max(0), *ranks))
    table = pd.DataFrame(rows, columns=["policy", *diagnostics.Overlap._fields])
    passed = overlap_checks(table, evidence.marks, evidence.published)
    return table.assign(passed=np.all(list(passed.values()), 0))


def overlap_checks(overlap: Any, marks: Marks, published: bool) -> dict[str, Any]:
    """Whether a row or table of `overlaps` passes each measure that the protocol judges."""
    median = {"support": overlap.support >= marks.support}
    # A median alone would overlook half of the policy's choices.
    shares = {"rare": overlap.rare <= marks.rare, "unseen": overlap.unseen <= marks.unseen}
    return median if published else median | shares


def pairwise(evidence: Evidence) -> pd.DataFrame:
    """Diagnostic 3, for every pair of policies that have a first choice.

    `distance` is between what they do, and `preference_distance` between two transformers' whole
    distributions.
    """
    evaluations, marks = evidence.evaluations, evidence.marks
    names, rows = [name for name in evaluations if name not in (LOGGED, UNIFORM)], []
    for other, policy in itertools.combinations(names, 2):
        pair = evaluations[other], evaluations[policy]
        agreement, distance = _closest(*pair, "logits")
        transformers = all("requested" in seeds[0] for seeds in pair)
        preference = _closest(*pair, "preferences")[1] if transformers else np.nan
        passed = agreement <= marks.agreement or (
            distance > marks.distance and not evidence.published
        )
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
