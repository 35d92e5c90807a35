"""Fitted Q evaluation (Le et al. 2019) for undiscounted episodes of fixed length.

Q sees the state, the step and the policy's memory. It is a state value plus an advantage, which
reads one row per action and, where they are given, the action's features. An update gathers only
the rows that it needs.

Gradient noise leaves Q's level slightly off at each step, and 50 backups add those errors up. The
best intercept for each step has a closed form, so the estimate includes it. `health["drift"]` is
how far that moved the value: a large one means that the network has not converged.
"""

from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxtutor.base import Array, Estimate, PyTree, Target, Trajectory, size
from jaxtutor.learning.learners import AdamW, Bootstrap, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.nets.blocks import MLP, moments

_ROW_SCALE = 0.2  # an action's own row sees few samples, so it learns more slowly


class QNetwork(nn.Module):
    width: int
    layers: int
    num_actions: int
    horizon: int

    @nn.compact
    def __call__(self, states: Array, left: Array, action: Array, described: Array) -> Array:
        """Q `[...]` at `states` `[..., F]`, with `left` steps to go, of `action` `[...]`.

        `described` `[..., G]` holds the action's features.
        """
        zeros = nn.initializers.zeros
        # The states' clock lets steps share what they learn; a row for each lets them differ.
        steps = self.param("steps", zeros, (self.horizon, self.width))
        hidden = nn.Dense(self.width)(states) + jnp.take(steps, left - 1, axis=0, mode="clip")
        hidden = MLP(self.width, self.layers - 1)(nn.relu(hidden))
        heads = nn.Dense(1 + described.shape[-1], use_bias=False, kernel_init=zeros)(hidden)
        rows = self.param("rows", zeros, (self.num_actions, self.width))
        bias = self.param("bias", zeros, (self.num_actions,))
        row, bias = (jnp.take(x, action, axis=0, mode="clip") for x in (rows, bias))
        factors = jnp.concatenate([left[..., None], described], -1)
        q = (heads * factors).sum(-1) + _ROW_SCALE * (hidden * row).sum(-1)
        # Reading a normalised hidden vector keeps Q from feeding on its own extrapolations.
        q *= 0.5 * jax.lax.rsqrt(jnp.mean(hidden**2, -1) + 1e-6)
        return q + bias + factors @ self.param("slopes", zeros, factors.shape[-1:])


class _Problem(struct.PyTreeNode):
    """Standardised episodes. Column 0 of the actions is the logged one; the rest, the policy's."""

    states: Array  # [N, T, F]
    actions: Array  # [N, T, 1 + M]
    described: Array  # [N, T, 1 + M, G]
    chances: Array  # [N, T, M]
    reward: Array  # [N, T]
    weight: Array  # [N] summing to 1
    bounds: Array  # [2] the least and greatest reward

    def feasible(self, value: Array, left: Array | int) -> Array:
        """Clips to what `left` steps can pay, so that an extrapolation cannot grow without end."""
        return jnp.clip(value, left * self.bounds[0], left * self.bounds[1])

    def inputs(self, episode: Array, step: Array, column: Array | int) -> tuple[Array, ...]:
        """The network's arguments for one action in each of some states."""
        at, left = (episode, step, column), self.reward.shape[1] - step
        return self.states[at[:2]], left, self.actions[at], self.described[at]


class _Backup(struct.PyTreeNode):
    """Regression on the reward plus the policy's value at the next state."""

    network: QNetwork = struct.field(pytree_node=False)
    shape: tuple[int, int] = struct.field(pytree_node=False)  # updates, batch

    def init(self, key: Array, data: _Problem) -> PyTree:
        return self.network.init(key, *data.inputs(jnp.int32(0), jnp.int32(0), 0))

    def sample(self, key: Array, params: PyTree, data: _Problem) -> PyTree:
        keys, (episodes, horizon) = jax.random.split(key, 3), data.reward.shape
        episode = jax.random.choice(keys[0], episodes, self.shape, p=data.weight)
        step = jax.random.randint(keys[1], self.shape, 0, horizon)
        after = jnp.minimum(step + 1, horizon - 1)
        # One of the policy's actions per sample is unbiased, and costs one gather.
        column = 1 + jax.random.categorical(keys[2], jnp.log(data.chances[episode, after]))
        later: Any = self.network.apply(params, *data.inputs(episode, after, column))
        label = data.reward[episode, step] + data.feasible(later, horizon - 1 - step)
        return data.inputs(episode, step, 0), label

    def loss(self, key: Array, params: PyTree, batch: PyTree) -> Array:
        inputs, label = batch
        return jnp.mean((self.network.apply(params, *inputs) - label) ** 2)


class FQE(struct.PyTreeNode):
    """The estimator's settings."""

    width: int = size(128)
    layers: int = size(2)
    batch: int = size(256)
    backups: int = size(150)  # raised on long episodes; see `num_backups`
    updates: int = size(10)  # in each backup
    optimizer: AdamW = AdamW(learning_rate=1e-3, weight_decay=0.01)

    def num_backups(self, horizon: int) -> int:
        """At least three for each step, so that the last reward always reaches the first."""
        return max(self.backups, 3 * horizon)

    def estimate(
        self,
        key: Array,
        logged: Trajectory,
        target: Target,
        num_actions: int,
        weight: Array | None = None,
    ) -> Estimate:
        """The expected return of `target` from the first states of `logged`, both `[N, T]`.

        `weight` `[N]` counts each episode so many times, as a bootstrap does.
        """
        chex.assert_equal_shape_prefix([logged.features, logged.action, target.actions], 2)
        chex.assert_equal_shape([logged.action, logged.reward, target.memory])
        horizon = logged.action.shape[1]
        mean, spread = moments(logged.reward, None)
        data = _standardise(logged.replace(reward=(logged.reward - mean) / spread), target, weight)
        network = QNetwork(self.width, self.layers, num_actions, horizon)
        backups = self.num_backups(horizon)
        objective = _Backup(network, (self.updates, self.batch))
        learner = Bootstrap(Minimize(objective, self.optimizer, backups * self.updates))
        params = fit(key, learner, data, backups)[0].params

        def audit(episode: PyTree) -> tuple[Array, Array]:
            states, actions, described, chances, reward = episode
            each_action = jax.vmap(network.apply, (None, None, None, 1, 1), 1)
            q: Any = each_action(params, states, jnp.arange(horizon, 0, -1), actions, described)
            values = jnp.sum(q[:, 1:] * chances, -1)
            return values[0], jnp.sum(reward + jnp.append(values[1:], 0) - q[:, 0])

        episodes = data.states, data.actions, data.described, data.chances, data.reward
        first, drift = (x @ data.weight for x in jax.lax.map(audit, episodes, batch_size=64))
        value = data.feasible(first + drift, horizon)
        health = {"drift": spread * drift, "excess": spread * (first + drift - value)}
        return Estimate(mean * horizon + spread * value, health)


def _standardise(logged: Trajectory, target: Target, weight: Array | None) -> _Problem:
    def scaled(x: Array, like: Array, axis: int | tuple[int, ...]) -> Array:
        mean, spread = moments(like, axis)
        return (x - mean) / spread

    shape = logged.action.shape
    clock = jnp.broadcast_to(jnp.linspace(-2, 2, shape[1]), shape)
    extra = jnp.stack([scaled(target.memory, target.memory, 0), clock], -1)
    actions = jnp.concatenate([logged.action[..., None], target.actions], -1)
    described = jnp.zeros((*actions.shape, 0))
    if logged.action_features is not None and target.action_features is not None:
        both = jnp.concatenate([logged.action_features[:, :, None], target.action_features], 2)
        described = scaled(both, logged.action_features, (0, 1))
    weight = jnp.ones(shape[0]) if weight is None else weight
    return _Problem(
        states=jnp.concatenate([scaled(logged.features, logged.features, (0, 1)), extra], -1),
        actions=actions,
        described=described,
        chances=jnp.asarray(target.weights),
        reward=logged.reward,
        weight=weight / weight.sum(),
        bounds=jnp.stack([logged.reward.min(), logged.reward.max()]),
    )
