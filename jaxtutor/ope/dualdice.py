"""DualDICE (Nachum et al. 2019), which needs no logged probabilities.

It estimates how much more often the policy meets each state and action than the log does, as the
saddle point of a min-max objective. Both functions are linear in one layer of random features, with
their own coefficients for each step. The saddle point is then solved exactly, where descent and
ascent would circle it.
"""

import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Estimate, Target, Trajectory, rate, size
from jaxtutor.kernels.importance import dice_ratios, effective_sample_size
from jaxtutor.kernels.returns import discounted_return
from jaxtutor.ope.problem import Problem, episode_weights, unseen_share


class DualDICE(struct.PyTreeNode):
    """The estimator's settings."""

    width: int = size(64)  # random features
    discount: float = rate(0.99, low=0.01, high=1.0)
    ridge: float = rate(1.0, low=1e-3)  # in episodes, so that it fades as the log grows

    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> Estimate:
        """As `FQE.estimate`, but of `kernels.returns.discounted_return`.

        `health["imbalance"]` is how far the reweighted log stays from the policy's features at the
        worst step, in standard deviations. It is large where the log lacks what the policy does.
        """
        weight, problem = episode_weights(logged, weight), Problem.of(logged, target)
        keys = jax.random.split(key, 4)
        by_state, by_feature = (
            jax.random.normal(k, (x.shape[-1], self.width)) / max(x.shape[-1], 1) ** 0.5
            for k, x in zip(keys, (problem.states, problem.described), strict=False)
        )
        by_action = jax.random.normal(keys[2], (num_actions, self.width))
        offset = jax.random.normal(keys[3], (self.width,))

        def step(earlier: Array, now: Problem) -> tuple[Array, tuple[Array, Array]]:
            shared = now.states @ by_state + offset

            def describe(column: int) -> Array:
                known = now.described[:, column]
                own = by_action[now.actions[:, column]] + (known[..., None] * by_feature).sum(1)
                return jnp.concatenate([jax.nn.relu(shared + own), known], -1)

            chosen = sum(p[:, None] * describe(1 + m) for m, p in enumerate(now.chances.T))
            ridge = self.ridge / weight.sum()
            ratios, gap = dice_ratios(describe(0), jnp.asarray(chosen), earlier, weight, ridge)
            return ratios, (ratios, jnp.sqrt(jnp.mean(gap**2)))

        steps = jax.tree.map(lambda x: jnp.swapaxes(x, 0, 1), problem)
        ratios, gaps = jax.lax.scan(step, jnp.ones(len(weight)), steps)[1]
        rewards = jnp.average(ratios.T * logged.reward, 0, weight)
        health = {
            "ess": effective_sample_size(ratios.T, weight),
            "imbalance": gaps.max(),
            "unseen": unseen_share(logged, target, num_actions),
        }
        return Estimate(discounted_return(rewards, self.discount), health)
