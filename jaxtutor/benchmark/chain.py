"""A small teaching task with a planted prerequisite chain, whose best path is known by brute force.

Of seven concepts, 5 unlocks 1, which unlocks 4, which unlocks the target, 2. A student may arrive
with the first links learned. Answers only show mastery, so the best fixed path is the best policy.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Array, Curriculum, Interactions, PyTree
from jaxtutor.benchmark.teaching import Pupil, teach
from jaxtutor.data.dataset import Dataset
from jaxtutor.kernels.exercises import mean_over
from jaxtutor.recommenders.base import OBSERVER, Logs, Problem, Recommender
from jaxtutor.simulator.classroom import Classroom
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble

CHAIN, CONCEPTS, LENGTH = (5, 1, 4, 2), 7, 6
EDGES = np.array([*itertools.pairwise(CHAIN), (0, 3), (3, 6)], np.int32)
LOW, HIGH, PACE = 0.05, 0.95, 0.97


class Planted(Trainable):
    """The true student, as a tracer whose state is knowledge `[C]` from 0 to 1."""

    def init(self, key: Array, curriculum: Curriculum) -> PyTree:
        return {"pace": jnp.float32(PACE)}

    def start(self, params: PyTree, curriculum: Curriculum) -> Array:
        return jnp.zeros(CONCEPTS)

    def observe(
        self, params: PyTree, curriculum: Curriculum, state: Array, answer: Interactions
    ) -> Array:
        ready = jnp.ones(CONCEPTS).at[EDGES[:, 1]].set(state[EDGES[:, 0]])
        return state + jax.nn.one_hot(answer.concepts[0], CONCEPTS) * params["pace"] * ready * (
            1 - state
        )

    def predict(
        self, params: PyTree, curriculum: Curriculum, state: Array, answers: Interactions
    ) -> Array:
        return mean_over(jax.scipy.special.logit(LOW + (HIGH - LOW) * state), answers.concepts)

    def features(self, params: PyTree, curriculum: Curriculum, state: Array) -> Array:
        return state


def log(students: int = 100) -> Dataset:
    """Synthetic students who meet up to two links, and then only the target."""
    rng, length = np.random.default_rng(0), 10
    concept = np.full((students, length), CHAIN[-1], np.int32)
    concept[:, :2] = np.where(np.arange(2) < np.arange(students)[:, None] % 3, CHAIN[:2], 6)
    # A few students show every concept, so that all can be taught.
    concept[::7] = rng.integers(CONCEPTS, size=concept[::7].shape)
    asked = concept.ravel()
    ids = [np.arange(n).astype(str) for n in (students, 2 * CONCEPTS, CONCEPTS)]
    return Dataset(
        name="chain",
        offsets=np.arange(students + 1) * length,
        exercise=2 * asked + rng.integers(2, size=len(asked), dtype=np.int32),
        concept_set=asked,
        correct=rng.random(len(asked)) < LOW,
        concept_sets=np.arange(CONCEPTS, dtype=np.int32)[:, None],
        student_ids=ids[0],
        exercise_ids=ids[1],
        concept_ids=ids[2],
        prerequisites=EDGES,
        synthetic=True,
    )


def share_of_optimum(method: Recommender, seed: int = 0) -> float:
    """`method`'s TGA over random's, as a share of the optimum's. Shared models are the truth."""
    problem = Problem.of(log(), 1, LENGTH, history=8)
    curriculum = problem.context.curriculum
    model = Ensemble(Planted(), {"pace": jnp.array([PACE])}, curriculum)
    context = problem.context.replace(models=dict.fromkeys((OBSERVER, *method.NEEDS), model))
    gain = jax.jit(_mean_gain)(jax.random.key(seed), method, problem.replace(context=context))
    gains = np.array([_every_path_gain(known) for known in range(3)])
    return float((gain - gains.mean()) / (gains.max(1).mean() - gains.mean()))


def _mean_gain(key: Array, method: Recommender, problem: Problem) -> Array:
    (params, _), context = method.fit(key, problem), problem.context
    model, targets = context.models[OBSERVER], jnp.arange(CONCEPTS) == CHAIN[-1]

    def gain(history: Interactions) -> Array:
        pupil = Pupil(history, model.after(history), targets)
        return teach(key, pupil, method, params, context, Classroom(model, model), draws=32)["tga"][
            "gain"
        ]

    histories = Logs.of(log(), np.array([3, 1, 2])).before(
        jnp.arange(3), jnp.full(3, 4), context.history
    )
    return jax.vmap(gain)(histories).mean()


def _every_path_gain(known: int) -> np.ndarray:
    """For a student who has met `known` links, the gain of each of the `C ** LENGTH` paths."""
    paths = np.array(list(itertools.product(range(CONCEPTS), repeat=LENGTH)))
    links = [np.ones(len(paths)), *np.zeros((len(CHAIN), len(paths)))]
    for step in (*CHAIN[:known], *paths.T):
        for place, concept in enumerate(CHAIN, 1):
            links[place] += (step == concept) * PACE * links[place - 1] * (1 - links[place])
    return (HIGH - LOW) * links[-1]
