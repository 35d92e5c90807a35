"""Turns one data set's evaluations into tables of values, differences and model checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import sequences
from jaxtutor.stats import scores
from jaxtutor.stats.intervals import Interval, from_clusters, from_replicates
from jaxtutor.studies.screen.config import BASELINE, Variant
from jaxtutor.studies.screen.evaluation import LOGGED, PERCENTILES, TEACHER, Evaluations
from jaxtutor.studies.screen.setting import Setting
from jaxtutor.studies.screen.training import Trained

OK = "ok"
# Each estimator and outcome, and the evaluation's array that holds it.
_MEASURES = {
    ("fqe", "correctness"): "fqe",
    ("simulator", "correctness"): "simulator",
    ("truth", "correctness"): "truth",
    ("simulator", "mastery_gain"): "simulator_gain",
    ("truth", "mastery_gain"): "truth_gain",
}


def values(
    setting: Setting, evaluations: Evaluations, overlap: pd.DataFrame, spared: Sequence[Variant]
) -> pd.DataFrame:
    """Every estimate with its interval, its `outcome` and whether it can be trusted."""
    observed = from_clusters(_observed(setting), setting.test.student)
    rows = [_row(observed, policy=LOGGED, estimator="observed", outcome="correctness", status=OK)]
    unsupported = {*overlap.policy[~overlap.passed]}
    for name, seeds in evaluations.items():
        for (estimator, outcome), field in _MEASURES.items():
            if field not in seeds[0]:
                continue
            status = _fqe_status(setting, evaluations, name) if estimator == "fqe" else OK
            if estimator == "fqe" and status == OK and name in unsupported:
                status = "unreliable: its actions lie outside the log's support"
            means = [seed[field].mean() for seed in seeds]
            row = _row(
                _interval(setting, field, _mean(seeds, field)),
                policy=name,
                estimator=estimator,
                outcome=outcome,
                status=status,
            )
            rows.append(row | {"seed_sd": np.std(means, ddof=1) if len(means) > 1 else np.nan})
    reason = "not trained: diagnostic 1 rejected its reward"
    rows += [
        {"policy": v.name, "estimator": "fqe", "outcome": "correctness", "status": reason}
        for v in spared
    ]
    columns = ["policy", "estimator", "value", "low", "high", "status", "seed_sd", "outcome"]
    return pd.DataFrame(rows, columns=columns)


def differences(
    setting: Setting, evaluations: Evaluations, variants: Sequence[Variant]
) -> pd.DataFrame:
    """Paired differences: each transformer against its baseline, and all against the teacher.

    `tested` marks those on which a verdict rests.
    """
    tested = [(v.name, v.baseline.name) for v in variants if v.reward != BASELINE]
    others = [(name, TEACHER) for name in evaluations if name not in (LOGGED, TEACHER)]
    rows = []
    for policy, baseline in tested + others:
        for (estimator, outcome), field in _MEASURES.items():
            if field in evaluations[policy][0]:
                paired = _mean(evaluations[policy], field) - _mean(evaluations[baseline], field)
                found = _interval(setting, field, paired)
                rows.append(
                    _row(
                        found,
                        policy=policy,
                        baseline=baseline,
                        estimator=estimator,
                        outcome=outcome,
                    )
                    | {"detectable": found.detectable, "error": found.error, "df": found.df}
                    | {"tested": estimator == "fqe" and (policy, baseline) in tested}
                )
    return pd.DataFrame(rows)


def transformers(
    setting: Setting, evaluations: Evaluations, trained: Sequence[Trained]
) -> pd.DataFrame:
    """Whether each transformer has learned, and how often its request left the training range."""
    low, high = (evaluations[name][0]["simulator"].mean() for name in ("behaviour", "greedy"))

    def row(run: Trained) -> dict[str, Any]:
        arrays = evaluations[run.variant.name][run.seed]
        ends = [PERCENTILES.index(5), PERCENTILES.index(95)]
        asked, got = (np.diff(x[ends])[0] for x in (arrays["requested"], arrays["achieved"][1]))
        response, marks = got / asked if asked else np.nan, setting.config.marks
        comparable = run.variant.reward == BASELINE and high > low
        return {
            "policy": run.variant.name,
            "seed": run.seed,
            "held_out_loss": run.valid_loss,
            "imitation": run.imitation,
            "response": response,
            "converged": run.imitation >= marks.imitation and response >= marks.response,
            "gap_closed": (arrays["simulator"].mean() - low) / (high - low)
            if comparable
            else np.nan,
            "requested": float(run.policy.target),
            "outside_range": float(arrays["outside"]),
        }

    return pd.DataFrame(map(row, trained))


def conditioning(evaluations: Evaluations, trained: Sequence[Trained]) -> pd.DataFrame:
    """Achieved against requested return, in each transformer's own reward."""

    def rows(run: Trained) -> pd.DataFrame:
        arrays = evaluations[run.variant.name][run.seed]
        used, sampled = arrays["achieved"]
        who = {"policy": run.variant.name, "seed": run.seed, "percentile": PERCENTILES}
        found = {"requested": arrays["requested"], "achieved": used, "achieved_sampling": sampled}
        return pd.DataFrame(who | found)

    return pd.concat(map(rows, trained))


def sample(setting: Setting, evaluations: Evaluations) -> pd.DataFrame:
    """What the evaluation rests on, and how well FQE and the teacher fit it."""
    dataset, test = setting.dataset, setting.test
    log_probs, taken = evaluations[TEACHER][0]["logits"], setting.at_probes(test.action)
    confidence, hit = np.exp(log_probs.max(1)), log_probs.argmax(1) == taken
    known = np.nan
    if dataset.action_prob is not None:
        windows = sequences.windows(
            dataset, setting.split.test, setting.config.horizon, setting.each
        )
        known = -np.log(setting.at_probes(dataset.action_prob[windows.positions])).mean()
    row = {
        "test_students": len(setting.split.test),
        "students_used": len(np.unique(test.student)),
        "windows": len(test.student),
        "answers_left_out": 1 - test.action.size / dataset.lengths[setting.split.test].sum(),
        "multi_concept_steps": np.mean((test.answers.concepts >= 0).sum(-1) > 1),
        "neighbourhoods": "derived" if setting.derived else "hierarchy",
        "fqe_logged_error": logged_error(setting, evaluations),
        "probed_states": len(taken),
        "teacher_accuracy": hit.mean(),
        "teacher_calibration_error": scores.reliability(confidence, hit).error,
        "teacher_log_loss": -log_probs[np.arange(len(taken)), taken].mean(),
        "known_log_loss": known,
    }
    return pd.DataFrame([row])


def logged_error(setting: Setting, evaluations: Evaluations) -> float:
    """How far the Q network's value of the logged actions is from their return, as a share of it.

    The fitted intercepts would make the two equal, so this reads the network alone: on each
    resample, its miss is exactly the drift.
    """
    return float(-evaluations[LOGGED][0]["drift"].mean() / max(_observed(setting).mean(), 1e-9))


def _fqe_status(setting: Setting, evaluations: Evaluations, name: str) -> str:
    marks, miss = setting.config.marks, logged_error(setting, evaluations)
    if abs(miss) > marks.logged_error:
        return f"unreliable: FQE misses the logged return by {miss:+.1%}"
    seeds, scale = evaluations[name], _observed(setting).mean()
    if any(np.mean(seed["excess"] != 0) > 0.5 for seed in seeds):
        return "unreliable: FQE ran past what any policy could earn"
    if any(abs(seed["drift"].mean()) > marks.drift * scale for seed in seeds):
        return "unreliable: FQE has not converged"
    return OK


def _observed(setting: Setting) -> np.ndarray:
    return np.asarray(setting.test.answers.correct).sum(1)


def _mean(seeds: list, field: str) -> np.ndarray:
    return np.mean([seed[field] for seed in seeds], 0, dtype=float)


def _interval(setting: Setting, field: str, data: np.ndarray) -> Interval:
    return from_replicates(data) if field == "fqe" else from_clusters(data, setting.test.student)


def _row(interval: Interval, **names: str) -> dict[str, Any]:
    return names | dict(
        zip(("value", "low", "high"), (interval.value, *interval.bounds()), strict=True)
    )
