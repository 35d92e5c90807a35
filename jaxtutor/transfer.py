"""The transfer test: after the teaching, how well does a student learn what was never taught?"""

from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Array, Interactions, Policy, PyTree, Simulator, take
from jaxtutor.episodes import Logged
from jaxtutor.learning.sweep import seed_keys, student_chunk, sweep
from jaxtutor.rollout import run_episode
from jaxtutor.simulator.students import Traced
from jaxtutor.simulator.world_model import WorldModel
from jaxtutor.tracers.growth import Learner

# From a key, the simulator, its states before and after the teaching, a concept and `lessons`.
Measure = Callable[[Array, Any, PyTree, PyTree, Array, int], Array]


def choose_concepts(edges: np.ndarray, attempts: np.ndarray, most: int) -> np.ndarray:
    """The concepts `[H]` to withhold and test, given prerequisites `[C, C]` and answers `[C]`.

    They have a prerequisite and no successor, so withholding them blocks no path. They are at most
    a quarter of the course, and the ones that the training log knows best.
    """
    ends = np.flatnonzero(edges.any(0) & ~edges.any(1) & (attempts > 0))
    best = np.argsort(-attempts[ends], kind="stable")
    return np.sort(ends[best[: min(most, max(len(edges) // 4, 1))]])


def never_met(logged: Logged, concepts: np.ndarray) -> np.ndarray:
    """`[N, H]` bool: whether each window's student had yet to meet each of `concepts` `[H]`."""
    met = np.stack([(logged.answers.concepts == c).any((1, 2)) for c in concepts], 1)
    earlier = np.cumsum(met, 0) - met
    return earlier == earlier[np.arange(len(met)) - logged.rank]


def gain(
    key: Array,
    simulator: Simulator,
    policy: Policy,
    states: PyTree,
    concepts: np.ndarray,
    horizon: int,
    lessons: int,
    shown: Interactions | None = None,
    measure: Measure | None = None,
) -> np.ndarray:
    """What the teaching adds to the test on each of `concepts` `[H]`, as `[N, H, members]`.

    `policy` teaches each of `states` `[N]` for `horizon` steps. The test is the chance of a right
    answer after practising one concept `lessons` times. The default `measure` is `by_stepping`.
    """
    xs = seed_keys(key, len(jax.tree.leaves(states)[0])), states, shown
    static: dict[str, Any] = {
        "horizon": horizon,
        "lessons": lessons,
        "measure": measure or by_stepping,
    }
    return sweep(_gain, xs, simulator, policy, concepts, chunk_size=student_chunk(), **static)


def by_stepping(
    key: Array, simulator: Simulator, first: PyTree, last: PyTree, concept: Array, lessons: int
) -> Array:
    """A `Measure` for any simulator, `[1]`: the test after the teaching, less that without it."""

    def lesson(state: PyTree, key: Array) -> tuple[PyTree, Array]:
        state, seen = simulator.step(key, state, concept)
        return state, seen.extras["chance"]

    keys = jax.random.split(key, lessons + 1)
    before, after = (jax.lax.scan(lesson, state, keys)[1][-1:] for state in (first, last))
    return after - before


def by_learning(
    key: Array, simulator: Traced, first: PyTree, last: PyTree, concept: Array, lessons: int
) -> Array:
    """A `Measure` `[members]` for students who are a world model of `Growth` models.

    Both tests keep what the episode's answers revealed, so only what it taught is left.
    """
    ensemble: Any = cast(WorldModel, simulator.students).ensemble
    model, asked = ensemble.tracer, Interactions.single(concept, jnp.bool_(False))

    def tested(params: PyTree, state: Learner) -> Array:
        state = jax.lax.fori_loop(0, lessons, lambda _, s: model.practise(params, s, asked), state)
        return jax.nn.sigmoid(
            model.predict(params, ensemble.curriculum, state, take(asked, None))[0]
        )

    def member(params: PyTree, first: Learner, last: Learner) -> Array:
        return tested(params, last) - tested(params, model.unlearned(last, first))

    return jax.vmap(member)(ensemble.params, first[0].members, last[0].members)


def _gain(
    key: Array,
    state: PyTree,
    shown: Interactions | None,
    simulator: Simulator,
    policy: Policy,
    concepts: Array,
    horizon: int,
    lessons: int,
    measure: Measure,
) -> Array:
    teach_key, test_key = jax.random.split(key)
    last, _ = run_episode(teach_key, simulator, policy, Interactions.none(), horizon, state, shown)

    def on(concept: Array) -> Array:
        return measure(
            jax.random.fold_in(test_key, concept), simulator, state, last, concept, lessons
        )

    return jax.lax.map(on, concepts)
