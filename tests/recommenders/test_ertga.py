import itertools

import jax
import numpy as np
import pandas as pd
import pytest

from jaxtutor import testing
from jaxtutor.base import take
from jaxtutor.recommenders.item import ertga
from jaxtutor.recommenders.item.ertga import ERTGA
from tests.recommenders.banks import bank, history, rank

SETS = [[0], [0], [0], [0, 1], [1], [2], [2, 3], [3], [3], [1]]
CONTEXT = bank(SETS, 4, 4)
DIFFICULTY = np.array([0.5, 0.9, 0.05, 0.42, 0.3, 0.6, 0.1, 0.55, 0.8, 0.7])
METHOD = ERTGA(pool=7, tribes=4, population=12, mutation=0.5)


def test_difficulty_counts_each_student_who_failed_once():
    problem = testing.problem_of(testing.awkward_log())
    answers, lengths = jax.device_get((problem.train.answers, problem.train.lengths))
    answers = take(answers, answers.mask)
    who = np.repeat(np.arange(len(lengths)), lengths)
    log = pd.DataFrame(
        {"exercise": answers.exercise, "failed": np.where(answers.correct, None, who)}
    )
    failed = log.groupby("exercise").failed
    expected = failed.nunique() / failed.size()
    params, _ = jax.jit(METHOD.fit)(jax.random.key(0), problem)
    expected = expected.reindex(range(24), fill_value=expected.mean())
    np.testing.assert_allclose(params["difficulty"], expected, rtol=1e-5)


def test_the_diagnosis_and_the_level():
    seen = history(CONTEXT, (3, 1), (3, 1), (4, 1), (5, 0))
    mastery = jax.jit(ertga.diagnose)(CONTEXT.curriculum, seen)
    np.testing.assert_allclose(mastery, [3 / 4, 4 / 5, 1 / 3, 1 / 2])
    level_of = jax.jit(ertga.level_of)
    assert level_of(DIFFICULTY, seen) == pytest.approx((0.42 + 0.3) / 2)
    assert level_of(DIFFICULTY, history(CONTEXT, (5, 0))) == pytest.approx(DIFFICULTY.mean())


def test_the_seven_objectives_by_hand():
    concepts = np.array([[0, -1], [3, -1], [0, 1], [2, -1], [3, -1]])
    mask, valid = np.array([1, 0, 1, 1, 1]) > 0, np.arange(5) < 4
    given = np.array([0.2, 0.9, 0.6, 0.5, 0.0]), valid, 0.5, np.arange(4) == 0, np.arange(4) > 1
    assert jax.device_get(jax.jit(ertga.objectives)(mask, concepts, *given)) == pytest.approx(
        {
            "accuracy": 1 - 0.4 / 3,
            "novelty": (0 + 0.5 + 1) / 3,
            "diversity": (3 - 0.5**0.5) / 3,
            "proximity": 1 - 0.2 / 3,
            "coverage": 1 / 2,
            "quantity": 3 / 4,
            "smoothness": 1 - 0.5 / 2,
        }
    )


@jax.jit
def exhaustive(context, difficulty, seen, allowed, weak, known):
    """The pool, and the fitness of every mask on it."""
    pool = METHOD.candidates(context, difficulty, weak, allowed)
    concepts, level = context.curriculum.concepts[pool.exercises], ertga.level_of(difficulty, seen)
    given = concepts, pool.reasons["difficulty"], pool.valid, level, known, weak
    masks = np.array(list(itertools.product([False, True], repeat=7)))
    return pool.exercises, jax.vmap(lambda m: sum(ertga.objectives(m, *given).values()))(masks)


@pytest.mark.parametrize(("count", "failed"), [(10, 0), (10, 7), (5, 0)])
def test_the_list_is_the_fittest_mask_trimmed_or_filled(count, failed):
    seen, allowed = history(CONTEXT, (failed, 0), (4, 1)), np.arange(10) < count
    weak, known = np.arange(4) == SETS[failed][0], np.arange(4) == 1
    pool, values = jax.device_get(exhaustive(CONTEXT, DIFFICULTY, seen, allowed, weak, known))
    assert SETS[pool[0]] == SETS[failed]
    masks = itertools.product([False, True], repeat=7)
    fitness = {frozenset(pool[list(m)]) - {-1}: v for m, v in zip(masks, values, strict=True)}
    best = max(fitness, key=fitness.get)
    while len(best) != 4:
        moves = best if len(best) > 4 else set(pool) - best - {-1}
        best = max((best ^ {exercise} for exercise in moves), key=fitness.get)
    found = rank(METHOD, CONTEXT, seen, allowed, {"difficulty": DIFFICULTY})
    assert found.exercises.tolist() == [exercise for exercise in pool if exercise in best]
