"""Runs the estimators on the toy, and the screen's own rules on each scenario."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtutor import results, runtime
from jaxtutor.checkpoint import Store
from jaxtutor.learning.sweep import progress
from jaxtutor.ope.panel import ESTIMATORS
from jaxtutor.report import validate as report
from jaxtutor.studies import toy
from jaxtutor.studies.screen import checks, comparison, verdicts
from jaxtutor.studies.screen.config import BASELINE, Variant
from jaxtutor.studies.screen.evidence import Evidence
from jaxtutor.studies.validate import rates
from jaxtutor.studies.validate.config import Config
from jaxtutor.studies.validate.repetitions import Repetitions
from jaxtutor.toy.problem import HORIZON
from jaxtutor.toy.scenarios import Scenario

_CANDIDATE = Variant("candidate", 0.0)
_PAIR = _CANDIDATE.name, _CANDIDATE.baseline.name


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The validation's tables, by name. With `out`, also saves them, each stage and a report."""
    config.check()
    device = results.announce(runtime.describe_device())
    with results.open_run(out, "validate", config, [], device) as saved:
        store, runs, estimates = Store(saved.folder, config.stages), [], []
        on_toy = pd.concat(
            # Every horizon's log has as many steps in all.
            toy.estimates(
                config.panel,
                store,
                config.seed,
                max(config.episodes * HORIZON // h, 2),
                h,
                config.replicates,
            )
            for h in dict.fromkeys(config.horizons)
        )
        repetitions = Repetitions(config, store)
        for name, scenario in config.built().items():
            screens = list(_screens(config, repetitions, name, scenario))
            runs += [_outcome(name, scenario, *numbered) for numbered in enumerate(screens)]
            estimates.append(_beside_truth(config, scenario, screens).assign(scenario=name))
        each_run = pd.DataFrame(runs).astype({"fault": "Int64"})
        tables = {
            "estimators": on_toy,
            "rankings": toy.rankings(on_toy),
            "error_rates": rates.error_rates(each_run),
            "coverage": rates.coverage(pd.concat(estimates)),
            "marks": rates.marks(each_run),
            "runs": each_run,
        }
        labels = {"synthetic": True, "protocol": config.protocol}
        tables = {k: v.reset_index(drop=True).assign(**labels) for k, v in tables.items()}
        saved.write(tables, report.render(saved.record, tables))
    return tables


def summary(tables: results.Tables) -> str:
    """The main tables, as text."""
    shown = tables["rankings"], report.coverage_range(tables["coverage"]), tables["error_rates"]
    return f"Synthetic students. Protocol: {tables['runs'].protocol[0]}.\n\n" + "\n\n".join(
        table.drop(columns=["synthetic", "protocol"], errors="ignore").to_string(
            index=False, float_format="%.3f"
        )
        for table in shown
    )


def _screens(
    config: Config, repetitions: Repetitions, name: str, scenario: Scenario
) -> Iterator[results.Tables]:
    def cohort(number: int, evidence: Evidence, rewards: np.ndarray) -> results.Tables:
        def paid(variant: Variant) -> np.ndarray:
            return rewards[int(variant.reward == BASELINE)]

        tables = comparison.compare(evidence, [_PAIR])
        tables["correlations"] = checks.correlations(
            paid, [_CANDIDATE], config.marks, config.published
        )
        return {
            k: v.assign(dataset=f"cohort_{number + 1}", synthetic=True) for k, v in tables.items()
        }

    def judged(tables: results.Tables) -> results.Tables:
        tables = tables | {"differences": verdicts.adjust(tables["differences"], config.published)}
        return tables | {"verdicts": verdicts.judge(tables, [_PAIR])}

    cases = enumerate(scenario.cases)
    found = [repetitions.gather(name, n, case, scenario.reward, _PAIR) for n, case in cases]
    with progress(f"{name}: verdicts", config.controls.runs) as bar:
        for both in zip(*found, strict=True):
            parts = [cohort(number, *one) for number, one in enumerate(both)]
            yield judged(results.join(parts)) | {"alone": judged(parts[0])["verdicts"]}
            bar.update()


def _outcome(name: str, scenario: Scenario, number: int, tables: results.Tables) -> dict[str, Any]:
    """One run's verdict, and each diagnostic's worst figure."""
    tested, verdict = tables["differences"].query("tested"), tables["verdicts"].iloc[0]
    values = tables["values"][tables["values"].estimator == "fqe"]
    found = values.value[values.policy == _PAIR[0]].to_numpy()
    truth = np.array([case.value(case.policy) for case in scenario.cases])
    return {
        "scenario": name,
        "run": number,
        "verdict": verdict.verdict,
        "alone": tables["alone"].verdict.iloc[0],
        "fault": scenario.fault,
        "effect": np.mean([case.effect for case in scenario.cases]),
        "estimate": tested.value.mean(),
        "detectable": tested.detectable.mean(),
        "miss": np.abs(found / truth - 1).max(),
        "significant": (tested.low > 0).any(),
        "correlation": tables["correlations"].correlation.abs().max(),
        "support": tables["overlap"].support.min(),
        "rare": tables["overlap"].rare.max(),
        "unseen": tables["overlap"].unseen.max(),
        "agreement": tables["pairwise"].agreement.max(),
        "distance": tables["pairwise"].distance.min(),
        "reason": verdict.reason,
    }


def _beside_truth(
    config: Config, scenario: Scenario, screens: list[results.Tables]
) -> pd.DataFrame:
    """Every run's estimates of the policy and the baseline, with what each is estimating."""
    rows = []
    for number, case in enumerate(scenario.cases):
        for role, name in zip(("policy", "baseline"), _PAIR, strict=True):
            exact = case.students.expected_rewards(getattr(case, role), HORIZON)
            for estimator in ESTIMATORS:
                truth = float(config.controls_panel.estimand(estimator, exact))
                rows.append((f"cohort_{number + 1}", name, estimator, role, truth))
    truths = pd.DataFrame(rows, columns=["dataset", "policy", "estimator", "role", "truth"])
    table = truths.merge(pd.concat(tables["values"] for tables in screens))
    return table.assign(policy=table.role)
