"""A hidden Markov model of a student, small enough for exact values."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxtutor.base import Array, Interactions, Observation, TimeStep
from jaxtutor.policies.controller import Controller


class State(struct.PyTreeNode):
    hidden: Array
    observation: Observation


class HMM(struct.PyTreeNode):
    """Implements `base.Simulator` and `base.Follower`. The reward is 1 for a right answer.

    The features are the Bayes filter's belief, a function of past actions and answers alone. It
    stands where a tracer's hidden vector does. Every episode has a new student.
    """

    start: Array  # [S]
    transition: Array  # [A, S, S] applied after the answer
    emission: Array  # [A, S] the chance of a right answer
    believed: Array  # [A, S] what the filter takes `emission` to be

    def reset(
        self, key: Array, history: Interactions, state: State | None = None
    ) -> tuple[State, Observation]:
        if len(history.mask):
            raise ValueError("The HMM starts every student afresh, so it takes no history.")
        if state is None:
            seen = self._observe(jnp.asarray(self.start), jnp.int32(-1), jnp.bool_(False))
            state = State(jax.random.categorical(key, jnp.log(self.start)), seen)
        return state, state.observation

    def step(self, key: Array, state: State, action: Array) -> tuple[State, TimeStep]:
        answer_key, move_key = jax.random.split(key)
        chance = jnp.asarray(self.emission)[action, state.hidden]
        answer = Interactions.single(action, jax.random.bernoulli(answer_key, chance))
        hidden = jax.random.categorical(move_key, jnp.log(self.transition)[action, state.hidden])
        after, result = self.record(state, action, answer)
        return after.replace(hidden=hidden), result.replace(
            extras=result.extras | {"chance": chance}
        )

    def record(self, state: State, action: Array, answer: Interactions) -> tuple[State, TimeStep]:
        before, right = state.observation, jnp.asarray(self.believed)[action]
        belief = before.features * jnp.where(answer.correct, right, 1 - right)
        belief = belief / belief.sum() @ jnp.asarray(self.transition)[action]
        seen = self._observe(belief, action, answer.correct)
        extras = {"chance": before.mastery[action], "gain": jnp.mean(seen.mastery - before.mastery)}
        return state.replace(observation=seen), TimeStep(seen, seen.reward, extras)

    def expected_rewards(self, policy: Controller, horizon: int) -> np.ndarray:
        """The exact mean reward at each step, `[horizon]`, in double precision on the host."""
        moves = np.eye(len(policy.moves))[policy.moves]  # [M, A, 2, M]
        answers = np.stack([1 - self.emission, self.emission], -1)  # [A, S, 2]
        joint, rewards = np.outer(np.eye(len(moves))[0], self.start), []
        for _ in range(horizon):
            flow = np.einsum("ms,ma,aso->maso", joint, policy.chances, answers)
            rewards.append(flow[..., 1].sum())
            joint = np.einsum("maso,maon,ast->nt", flow, moves, self.transition, optimize=True)
        return np.array(rewards)

    def _observe(self, belief: Array, action: Array, correct: Array) -> Observation:
        return Observation(belief, self.believed @ belief, action, correct, correct.astype(float))
