"""Tables that say what one data set's estimates rest on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import transfer
from jaxtutor.ope.panel import ESTIMATORS
from jaxtutor.stats import scores
from jaxtutor.studies.screen.config import BASELINE
from jaxtutor.studies.screen.evaluation import PERCENTILES
from jaxtutor.studies.screen.evidence import TEACHER, Evaluations, Evidence
from jaxtutor.studies.screen.setting import Setting
from jaxtutor.studies.screen.training import Trained
from jaxtutor.studies.screen.values import logged_error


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
            "converged": run.imitation >= marks.imitation,
            "responds": response >= marks.response,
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


def sample(setting: Setting, evidence: Evidence) -> pd.DataFrame:
    """What the evaluation rests on, and how well FQE and the teacher fit it."""
    dataset, test, evaluations = setting.dataset, setting.test, evidence.evaluations
    log_probs, taken = evaluations[TEACHER][0]["logits"], setting.at_probes(test.action)
    confidence, hit = np.exp(log_probs.max(1)), log_probs.argmax(1) == taken
    given = setting.given_log_prob
    row = {
        "test_students": len(setting.split.test),
        "students_used": len(np.unique(test.student)),
        "windows": len(test.student),
        "answers_left_out": 1 - test.action.size / dataset.lengths[setting.split.test].sum(),
        "multi_concept_steps": np.mean((test.answers.concepts >= 0).sum(-1) > 1),
        "neighbourhoods": "derived" if setting.derived else "hierarchy",
        "prerequisites": "derived" if dataset.prerequisites is None else "given",
        "fqe_logged_error": logged_error(evidence),
        "probed_states": len(taken),
        "teacher_accuracy": hit.mean(),
        "teacher_calibration_error": scores.reliability(confidence, hit).error,
        "teacher_log_loss": -log_probs[np.arange(len(taken)), taken].mean(),
        "known_log_loss": np.nan if given is None else -setting.at_probes(given).mean(),
        "propensities": "logged" if setting.uses_given else "estimated",
    }
    return pd.DataFrame([row])


def withheld(setting: Setting) -> pd.DataFrame:
    """The transfer test's concepts, and the held-out windows to whose students each is new."""
    concepts, ids = np.flatnonzero(setting.withheld), setting.dataset.concept_ids
    needs = ["; ".join(ids[setting.edges[:, concept]]) for concept in concepts]
    windows = transfer.never_met(setting.test, concepts).sum(0)
    return pd.DataFrame({"concept": ids[concepts], "prerequisites": needs, "windows": windows})


def replicates(evaluations: Evaluations) -> pd.DataFrame:
    """Every replicate of every estimator, whether or not it can be trusted."""
    return pd.concat(
        pd.DataFrame({name: arrays[name] for name in ESTIMATORS})
        .reset_index(names="replicate")
        .assign(policy=policy, seed=seed)[["policy", "seed", "replicate", *ESTIMATORS]]
        for policy, seeds in evaluations.items()
        for seed, arrays in enumerate(seeds)
    )
