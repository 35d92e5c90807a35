import jax
import numpy as np
import pytest

from jaxtutor import testing
from jaxtutor.base import Curriculum, Interactions
from jaxtutor.data.dataset import Dataset
from jaxtutor.learning.learners import AdamW
from jaxtutor.recommenders.item.drer import DRER, Objectives

CONCEPTS, EXERCISES, HISTORY = 6, 30, 8
SMALL = DRER(
    concept_width=8,
    state_width=24,
    hidden=32,
    candidates=8,
    batch=16,
    backups=24,
    updates=20,
    optimizer=AdamW(learning_rate=1e-2),
)


@pytest.fixture(scope="module")
def problem():
    """Synthetic: exercises come at random, and each concept has easy and hard ones."""
    rng, students, length = np.random.default_rng(0), 1000, 12
    exercise = rng.integers(EXERCISES, size=students * length, dtype=np.int32)
    correct = rng.random(len(exercise)) > 0.1 + 0.2 * (exercise // CONCEPTS)
    names = (np.arange(n).astype(str) for n in (students, EXERCISES, CONCEPTS))
    sets, offsets = np.arange(CONCEPTS, dtype=np.int32)[:, None], np.arange(students + 1) * length
    answers = exercise, exercise % CONCEPTS, correct
    log = Dataset("random", offsets, *answers, sets, *names, synthetic=True)
    return testing.problem_of(log, history=HISTORY)


@jax.jit
def train_and_rank(method, problem):
    """Validation students' histories of four answers, and their rankings."""
    key, context = jax.random.key(0), problem.context
    params, _ = method.fit(key, problem)
    histories = problem.valid.before(np.arange(100), np.full(100, 4), HISTORY)
    allowed = context.curriculum.available
    return histories, jax.vmap(lambda h: method.rank(key, params, context, h, allowed))(histories)


def picks(problem, review=0.0, smoothness=0.0, engagement=0.0, discount=0.9, **rest):
    objectives = Objectives(review, smoothness, engagement, **rest)
    method = SMALL.replace(objectives=objectives, discount=discount)
    histories, ranking = jax.device_get(train_and_rank(method, problem))
    return histories, ranking.exercises[:, 0]


def test_rewards_are_weighted_and_start_afresh_with_each_student():
    curriculum = Curriculum.plain(3).replace(right=np.array([0.0, 1.0, 2.0]))  # 3/4, 1/2, 1/4 hard
    exercise, correct = np.array([0, 2, 2, 0, 2]), np.array([False, True, True, False, True])
    first = np.array([True, False, False, False, True])
    row = Interactions.single(exercise, correct).replace(exercise=exercise, first=first)
    review, smooth = np.array([1, -1, 0, 0, 1]), np.array([0, -0.25, 0, -0.25, 0])
    engaged = 1 - abs(0.7 - np.array([0, 1 / 2, 2 / 3, 2 / 3, 1]))
    found = jax.jit(Objectives.rewards)(Objectives(2.0, 3.0, 5.0, span=3), curriculum, row)
    np.testing.assert_allclose(found, 2 * review + 3 * smooth + 5 * engaged, atol=1e-5)


def test_smoothness_alone_makes_smaller_jumps_than_random(problem):
    histories, chosen = picks(problem, smoothness=1.0)
    difficulty = np.asarray(problem.context.curriculum.difficulty)
    jumps = abs(difficulty[histories.exercise[:, -1:]] - difficulty)
    assert jumps[np.arange(100), chosen].mean() < 0.5 * jumps.mean()


def test_review_alone_returns_to_a_failed_concept_or_opens_a_new_one(problem):
    histories, chosen = picks(problem, review=1.0)
    same, right = histories.concepts[..., 0] == chosen[:, None] % CONCEPTS, histories.correct[:, -1]
    assert same[~right, -1].mean() > 0.9  # chance is 1/6
    assert (same & histories.mask).any(1)[right].mean() < 0.25  # chance is about 1/2


def test_engagement_alone_steers_towards_the_goal(problem):
    levels = [picks(problem, engagement=1.0, success_goal=g)[1] // CONCEPTS for g in (1.0, 0.0)]
    assert levels[0].mean() < 0.5 and levels[1].mean() > 3.5


def test_it_looks_ahead_only_with_a_discount(problem):
    # Difficulty changes no review reward now, but a right answer rules out a penalty next.
    far, near = (picks(problem, review=1.0, discount=d)[1] // CONCEPTS for d in (0.9, 0.0))
    assert far.mean() < 0.5 and far.mean() < near.mean() - 0.5
