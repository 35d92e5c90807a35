"""Any simulator as a Gymnasium environment. It needs the `gym` extra."""

import functools
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jaxtutor.base import Array, Interactions, Observation, PyTree, Simulator, take

_LARGEST = np.finfo(np.float32).max  # features have no bound, but Gymnasium asks for a finite one


class TutoringEnv(gymnasium.Env[np.ndarray, Any]):
    """Teaches one student for `horizon` steps. An action is a concept.

    An observation is `[F + 2C + 2]`: the features, the mastery, the latest concept (one-hot, all 0
    for a new student), whether its answer was right, and the share of steps left. The horizon is
    thus part of the task, and the last step is `terminated`, never `truncated`. A step's `info`
    holds the simulator's `extras`.

    An episode begins with a new student, or with a random one of the simulator's states `starts`
    `[N]`, who then gives the answers in `history` `[T]`. `reset` draws the episode's `key`: the
    simulator is reset with `fold_in(key, 0)`, and step `t`, counted from 1, uses `fold_in(key, t)`.
    """

    def __init__(
        self,
        simulator: Simulator,
        horizon: int = 50,
        starts: PyTree = None,
        history: Interactions | None = None,
    ) -> None:
        if horizon < 1:
            raise ValueError(f"horizon must be at least 1, not {horizon}.")
        history = Interactions.none() if history is None else history
        self.horizon, self._starts = horizon, jax.device_get(starts)
        self.spec = EnvSpec(
            "Tutoring-v0", functools.partial(type(self), simulator, horizon, starts, history)
        )

        def reset(key: Array, start: PyTree) -> tuple[PyTree, Array]:
            state, observation = simulator.reset(jax.random.fold_in(key, 0), history, start)
            return state, _flatten(observation, 1.0)

        def step(key: Array, count: Array, state: PyTree, action: Array) -> PyTree:
            state, result = simulator.step(jax.random.fold_in(key, count), state, action)
            flat = _flatten(result.observation, (horizon - count) / horizon)
            return state, (flat, result.reward, result.extras)

        self._reset, self._step = jax.jit(reset), jax.jit(step)
        self.key, self._state, self._count = jax.random.key(0), None, horizon
        _, seen = jax.eval_shape(simulator.reset, self.key, history, take(self._starts, 0))
        features, concepts = seen.features.size, seen.mastery.size
        bounds = np.array([[-_LARGEST, 0], [_LARGEST, 1]], np.float32)
        low, high = bounds.repeat([features, 2 * concepts + 2], 1)
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = gymnasium.spaces.Discrete(concepts)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """With `starts`, `info["start"]` is the row that was drawn."""
        super().reset(seed=seed)
        self.key, start, info = jax.random.key(self.np_random.integers(2**32)), None, {}
        if self._starts is not None:
            info["start"] = int(self.np_random.integers(len(jax.tree.leaves(self._starts)[0])))
            start = take(self._starts, info["start"])
        (self._state, flat), self._count = self._reset(self.key, start), 0
        return np.array(flat), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._count == self.horizon:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset() first.")
        # JAX would silently clamp an index that is too large, and wrap a negative one.
        if np.asarray(action) not in self.action_space:
            raise ValueError(f"The action must be in {self.action_space}, not {action!r}.")
        self._count += 1
        self._state, result = self._step(self.key, self._count, self._state, np.int32(action))
        flat, reward, extras = jax.tree.map(lambda x: np.array(x)[()], result)
        return flat, float(reward), self._count == self.horizon, False, extras


def _flatten(observation: Observation, left: Array) -> Array:
    latest = jax.nn.one_hot(observation.action, len(observation.mastery))
    parts = observation.features, observation.mastery, latest, observation.correct, left
    return jnp.hstack(parts, dtype=jnp.float32)
