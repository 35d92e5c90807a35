"""Simulated trajectories, generated once for all rewards, and the transformers trained on them."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor import episodes
from jaxtutor.base import take
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import UserError
from jaxtutor.kernels.rewards import Reward, mopo
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.policies.baselines import EpsilonGreedy
from jaxtutor.policies.decision_transformer import ConditionedPolicy, Demonstrations
from jaxtutor.studies.screen.config import Variant
from jaxtutor.studies.screen.setting import Purpose, Setting


class Trained(NamedTuple):
    variant: Variant
    seed: int
    stage: str
    policy: ConditionedPolicy
    returns: np.ndarray  # [N] of its training trajectories
    valid_loss: float
    imitation: float  # 0 for action frequencies alone, 1 for the behaviour policy's own loss


def reward_digest(name: str, reward: Reward, num_concepts: int) -> str:
    """A hash of what `reward` computes, so that editing it redoes the stages that used it."""
    belief = jax.ShapeDtypeStruct((num_concepts,), jnp.float32)
    action, mask = jax.ShapeDtypeStruct((), jnp.int32), jax.ShapeDtypeStruct((num_concepts,), bool)
    lowered = jax.jit(lambda *inputs: reward(*inputs)).lower(belief, action, belief, mask)
    if getattr(lowered.out_info, "shape", None) != ():
        raise UserError(f"The reward {name} must return one number, not {lowered.out_info}.")
    return hashlib.sha256(lowered.as_text().encode()).hexdigest()


class Trajectories:
    """Epsilon-greedy episodes in the world model, from training students' states."""

    def __init__(self, setting: Setting) -> None:
        self.setting, config, count = setting, setting.config, setting.dataset.num_concepts
        self._digests = {
            name: reward_digest(name, fn, count) for name, fn in setting.rewards.items()
        }
        # Actions and states do not depend on the rewards, so adding one retrains no other.
        self._stage = stage_name("behaviour", setting.stage, config.epsilon, config.trajectories)
        stage = stage_name("trajectories", self._stage, list(self._digests.values()))
        self._saved = setting.store.get(stage, self._generate)
        for index, name in enumerate(setting.rewards):
            if not np.isfinite(self._saved["rewards"][..., index]).all():
                raise UserError(f"The reward {name} is not finite on {setting.dataset.name}.")

    def rewards(self, variant: Variant) -> np.ndarray:
        """What `variant` is trained on, `[N, T]`."""
        raw = self._saved["rewards"][..., list(self.setting.rewards).index(variant.reward)]
        return np.asarray(mopo(raw, self._saved["uncertainty"], variant.penalty))

    def train(self, variants: Sequence[Variant]) -> list[Trained]:
        """A transformer for each variant and seed. Those not yet saved train in one call."""
        setting, config = self.setting, self.setting.config
        features, action = self._saved["features"], self._saved["action"]
        data = {
            v: Demonstrations.of(features, action, self.rewards(v), setting.dataset.num_concepts)
            for v in variants
        }
        learned = config.dt.replace(percentile=0.0, temperature=0.0)  # these two apply only in use
        stages = {
            (v, seed): stage_name(
                "dt", self._stage, self._digests[v.reward], float(v.penalty), learned, seed
            )
            for v in variants
            for seed in range(config.seeds)
        }
        saved = {run: setting.store.load(stage) or {} for run, stage in stages.items()}
        if missing := [run for run in stages if not saved[run]]:
            policies, history = config.dt.fit_many(
                seed_keys(setting.key(Purpose.TRANSFORMER), [seed for _, seed in missing]),
                [data[variant] for variant, _ in missing],
                f"{setting.dataset.label}: {len(missing)} transformers",
                [f"{variant.name}, seed {seed}" for variant, seed in missing],
            )
            for index, (run, policy) in enumerate(zip(missing, policies, strict=True)):
                arrays = {"params": policy.params, "history": take(history, index)}
                saved[run] = setting.store.save(stages[run], arrays)

        def trained(variant: Variant, seed: int) -> Trained:
            arrays, own = saved[variant, seed], data[variant]
            loss = float(arrays["history"]["valid_loss"].min())
            policy = config.dt.policy(arrays["params"], own)
            returns, imitation = np.asarray(own.reward.sum(1)), self._imitation(loss, own.held_out)
            return Trained(variant, seed, stages[variant, seed], policy, returns, loss, imitation)

        return [trained(*run) for run in stages]

    def _imitation(self, loss: float, held_out: int) -> float:
        action = self._saved["action"]
        frequency = np.bincount(action.ravel()) / action.size
        naive = -np.log(frequency[action[:held_out]]).mean()
        behaviour = -self._saved["log_prob"][:held_out].mean()
        # Where the state hardly moves the behaviour, a tenth of a nat keeps the ratio steady.
        return float(1 - (loss - behaviour) / max(naive - behaviour, 0.1))

    def _generate(self) -> Arrays:
        setting, config = self.setting, self.setting.config
        logged, states = setting.fitting("train")
        order = np.random.default_rng(config.seed).permutation(len(logged.rank))
        made = episodes.simulate(
            setting.key(Purpose.BEHAVIOUR),
            setting.model,
            EpsilonGreedy(config.epsilon),
            take(states, np.resize(order, config.trajectories)),
            config.horizon,
            f"{setting.dataset.label}: trajectories",
        )
        kept = {name: made.extras[name] for name in ("rewards", "uncertainty", "log_prob")}
        return {"features": made.features, "action": made.action, **kept}
