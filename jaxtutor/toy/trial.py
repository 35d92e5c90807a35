"""Draws a log from the toy and evaluates a policy on it. All of it is pure."""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array, Decision, Interactions, Observation, Target, Trajectory
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.policies.controller import Controller
from jaxtutor.rollout import follow, replay, rollout
from jaxtutor.simulator.hmm import HMM


def draw_log(
    key: Array, students: HMM, teacher: Controller, episodes: int, horizon: int
) -> tuple[Trajectory, Observation]:
    """Episodes `[N, T]` of new students, and what was seen before each step."""

    def episode(key: Array) -> tuple[Trajectory, Observation]:
        made = rollout(key, students, teacher, Interactions.none(), horizon)
        answers = Interactions.single(made.action, made.extras["correct"])
        seen = follow(students, students.reset(key, Interactions.none())[0], made.action, answers)
        described = jax.vmap(Observation.describe)(seen, made.action)
        return made.replace(action_features=described, extras={}), seen

    return jax.vmap(episode)(seed_keys(key, episodes))


def choices(
    key: Array, policy: Controller, logged: Trajectory, seen: Observation
) -> tuple[Target, Decision]:
    """What `policy` would do along the log, `[N, T]`."""

    def episode(key: Array, seen: Observation, taken: Array) -> tuple[Target, Decision]:
        return replay(key, policy, Interactions.none(), seen, taken)

    return jax.vmap(episode)(seed_keys(key, len(logged.action)), seen, jnp.asarray(logged.action))
