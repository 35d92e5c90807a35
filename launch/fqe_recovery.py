"""Measures how well FQE recovers true differences between policies, on synthetic students.

python -m launch.fqe_recovery --cohorts=5
"""

import jax
import numpy as np
import pandas as pd

from jaxtutor import episodes, flags, sequences, settings
from jaxtutor.cohorts import Cohort
from jaxtutor.ope.bootstrap import bootstrap
from jaxtutor.ope.fqe import FQE
from jaxtutor.policies.baselines import EpsilonGreedy, RuleTeacher
from jaxtutor.simulator.students import Traced
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.stats.intervals import from_replicates
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.training import Answers, train_ensemble

HORIZON, CONCEPTS = 50, 20
POLICIES = {
    "stays longer": RuleTeacher(stay_if_right=0.85, stay_if_wrong=0.85),
    "epsilon-greedy": EpsilonGreedy(0.5),
    "uniform": EpsilonGreedy(1.0),
}


def measure(cohort: Cohort, estimator: FQE) -> list[dict[str, object]]:
    """Each policy's true and estimated gain over the teacher who made the cohort's log."""
    key, log = jax.random.key(0), cohort.generate()
    split = log.split()
    ensemble, _ = train_ensemble(key, DKT(training=Training(epochs=8)), Answers.of(log, split), 2)
    model = WorldModel(ensemble, np.eye(CONCEPTS, dtype=bool))
    test = episodes.Logged.of(log, sequences.windows(log, split.test, HORIZON), log.concept_set)
    real = Traced(cohort.students(), model)
    starts = episodes.start_states(real, test, cohort.student_keys(log.student_ids[test.student]))
    observed, probes = (
        episodes.observe_log(model, starts[1], test),
        np.zeros_like(test.action[:, :1]),
    )
    truth, fqe = {}, {}
    for name, policy in (POLICIES | {"teacher": cohort.rule}).items():
        made = episodes.simulate(key, real, policy, starts, HORIZON)
        target, _ = episodes.replay_log(key, model, policy, starts[1], test, probes)
        truth[name] = made.extras["chance"].sum(1).mean()
        fqe[name] = bootstrap(key, estimator, observed, target, test.student, CONCEPTS).value
    rows: list[dict[str, object]] = []
    for name in POLICIES:
        found = from_replicates(fqe[name] - fqe["teacher"])
        row = {"policy": name, "cohort": cohort.seed, "teacher": truth["teacher"]}
        estimate = dict(zip(("fqe", "low", "high"), (found.value, *found.bounds()), strict=True))
        rows.append(row | {"true_gain": truth[name] - truth["teacher"]} | estimate)
    return rows


def main() -> None:
    flags.prepare_jax()
    count, seeds = flags.FLAGS.students, flags.FLAGS.seed + np.arange(flags.FLAGS.cohorts)
    estimator = settings.override(FQE(), flags.FLAGS["set"].value)
    cohorts = [Cohort("synthetic", count, 120 * count, CONCEPTS, 100, seed=int(s)) for s in seeds]
    table = pd.DataFrame(row for cohort in cohorts for row in measure(cohort, estimator))
    print("Synthetic students.")
    print(table.sort_values(["policy", "cohort"]).to_string(index=False, float_format="%.2f"))


if __name__ == "__main__":
    flags.define("cohorts", 5, "How many independent cohorts to draw.")
    flags.define("seed", 100, "The first cohort's seed.")
    flags.define("students", 1500, "Students in each cohort; a fifth of them are held out.")
    flags.define("set", [], "Any setting of FQE, as name=value. Repeatable.")
    flags.run(main)
