"""Scores each policy on held-out students: by FQE on their logs, and in the simulator."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxtutor import episodes
from jaxtutor.base import Policy, Target, take
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import FitError
from jaxtutor.learning.sweep import progress
from jaxtutor.ope.bootstrap import bootstrap
from jaxtutor.policies.baselines import EpsilonGreedy
from jaxtutor.policies.decision_transformer import ConditionedPolicy
from jaxtutor.rollout import DRAWS
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.studies.screen.setting import Purpose, Setting
from jaxtutor.studies.screen.training import Trained

LOGGED, TEACHER, UNIFORM = "logged", "teacher", "uniform"
PERCENTILES = (5, 25, 50, 75, 95, 100)  # of training returns, requested to test the conditioning
_CONDITIONING_EPISODES = 256

# For each policy, a dict of arrays for each training seed:
#   fqe, drift, excess             [replicates]
#   simulator, simulator_gain      [N], and truth and truth_gain for generated students
#   chosen [S], logits and preferences [S, C], at the probed states
#   outside [], requested [percentiles] and achieved [2, percentiles], for a transformer
Evaluations = dict[str, list[Arrays]]


class _Subject(NamedTuple):
    name: str
    identity: object  # what its results depend on
    policy: Policy | None  # None takes the logged actions
    trained: Trained | None = None


def evaluate(setting: Setting, transformers: Sequence[Trained]) -> Evaluations:
    """Evaluates the baselines and `transformers`, saving each as it finishes."""
    config = setting.config
    mixes = {UNIFORM: 1.0, "behaviour": config.epsilon, "greedy": 0.0}
    use = config.dt.percentile, config.dt.temperature
    subjects = [
        _Subject(LOGGED, LOGGED, None),
        _Subject(TEACHER, *setting.teacher),
        *(_Subject(name, mix, EpsilonGreedy(mix)) for name, mix in mixes.items()),
        *(_Subject(t.variant.name, (t.stage, use), t.policy, t) for t in transformers),
    ]
    evaluations: Evaluations = {}
    with progress(f"{setting.dataset.label}: evaluating policies", len(subjects)) as bar:
        for subject in subjects:
            evaluations.setdefault(subject.name, []).append(_evaluate(setting, subject))
            bar.update()
    return evaluations


def _evaluate(setting: Setting, subject: _Subject) -> Arrays:
    config, inputs = setting.config, (setting.stage, subject.identity)
    model = setting.paying(subject.trained.variant) if subject.trained else setting.model
    stage = stage_name("fqe", *inputs, config.fqe, config.replicates, config.probes)
    arrays = setting.store.get(stage, lambda: _on_logs(setting, model, subject))
    if subject.policy is None:
        return arrays
    stage = stage_name("rollouts", *inputs)
    return arrays | setting.store.get(stage, lambda: _in_simulators(setting, model, subject))


def _on_logs(setting: Setting, model: WorldModel, subject: _Subject) -> Arrays:
    config, observed, arrays = setting.config, setting.observed, {}
    if subject.policy is None:
        # The same shapes as a replayed policy's, so that FQE compiles once.
        taken = observed.action, observed.action_features
        actions, described = (np.repeat(np.asarray(x)[:, :, None], DRAWS, 2) for x in taken)
        weights = np.full(actions.shape, 1 / DRAWS, np.float32)
        target = Target(actions, weights, np.zeros_like(observed.reward), described)
    else:
        key = setting.key(Purpose.REPLAY)
        target, decisions = episodes.replay_log(
            key, model, subject.policy, setting.starts, setting.test, setting.probes
        )
        # The draws are ordered quantiles, so taking them in turn is a fair sample.
        turn = np.arange(observed.action.size).reshape(-1, *observed.action.shape[1:], 1) % DRAWS
        arrays = {
            "chosen": setting.at_probes(np.take_along_axis(target.actions, turn, 2)[..., 0]),
            "logits": np.concatenate(decisions.logits),
            "preferences": np.concatenate(decisions.preferences),
        }
    if subject.trained:
        scale, remaining = jax.device_get(subject.trained.policy.scale), target.memory
        arrays["outside"] = np.mean(
            (remaining < scale.return_low) | (remaining > scale.return_high)
        )
    estimate = bootstrap(
        setting.key(Purpose.BOOTSTRAP),
        config.fqe,
        observed,
        target,
        setting.test.student,
        setting.dataset.num_concepts,
        config.replicates,
    )
    for seed in np.flatnonzero(~np.isfinite(estimate.value)):
        raise FitError(
            f"{setting.dataset.label}: FQE of {subject.name} is not finite for seed {seed}. "
            "Lower fqe.optimizer.learning_rate with --set."
        )
    return arrays | {"fqe": estimate.value, **estimate.health}


def _in_simulators(setting: Setting, model: WorldModel, subject: _Subject) -> Arrays:
    assert subject.policy is not None
    worlds: dict[str, tuple] = {"simulator": (model, setting.starts)}
    if setting.truth:
        worlds["truth"] = setting.truth[0].replace(model=model), setting.truth[1]
    arrays: Arrays = {}
    key = setting.key(Purpose.SIMULATE)
    for name, (simulator, starts) in worlds.items():
        made = episodes.simulate(key, simulator, subject.policy, starts, setting.config.horizon)
        arrays |= {name: made.extras["chance"].sum(1), f"{name}_gain": made.extras["gain"].sum(1)}
    if subject.trained:
        arrays |= _conditioning(setting, model, subject.trained.policy, subject.trained.returns)
    return arrays


def _conditioning(
    setting: Setting, model: WorldModel, policy: ConditionedPolicy, returns: np.ndarray
) -> Arrays:
    """The transformer's own return as the request varies: as it is used, and when it samples."""
    order = np.random.default_rng(setting.config.seed).permutation(len(setting.test.rank))
    starts = take(setting.starts, order[:_CONDITIONING_EPISODES])
    requested = np.percentile(returns, PERCENTILES).astype(np.float32)

    def achieved(target: np.ndarray, temperature: object) -> float:
        asked, key = (
            policy.replace(target=target, temperature=temperature),
            setting.key(Purpose.SIMULATE),
        )
        made = episodes.simulate(key, model, asked, starts, setting.config.horizon)
        return float(made.reward.sum(1).mean())

    temperatures = policy.temperature, np.float32(1)
    table = [
        [achieved(target, temperature) for target in requested] for temperature in temperatures
    ]
    return {"requested": requested, "achieved": np.array(table)}
