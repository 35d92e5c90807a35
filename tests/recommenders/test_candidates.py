import collections

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.recommenders.item.candidates import nearest
from jaxtutor.recommenders.item.kcper import KCPER
from tests.recommenders.banks import bank, history

SETS = np.array([[0, -1], [1, -1], [0, 1], [1, 0], [1, 2]])
pool_of = jax.jit(lambda *given: nearest(*given[:4], 8, given[4]))


@given(st.integers(0, 2**31), st.integers(1, 4), st.floats(0, 1))
def test_the_pool_follows_the_stated_rule_for_ties(seed, per_set, share):
    rng = np.random.default_rng(seed)
    kind, miss = rng.integers(5, size=20), 1.0 * rng.integers(3, size=20)
    distance, allowed = rng.choice([0.25, 1.25], 4)[[0, 1, 2, 2, 3]][kind], rng.random(20) <= share
    taken, keys = collections.Counter(), {}
    for e in sorted(np.flatnonzero(allowed), key=lambda e: miss[e]):
        members = tuple(sorted(SETS[kind[e]]))
        keys[e] = taken[members] >= per_set, distance[e], members, taken[members]
        taken[members] += 1
    found = pool_of(distance, miss, SETS[kind], allowed, per_set)
    assert found.exercises.tolist() == [*sorted(keys, key=keys.get), *[-1] * 8][:8]


@pytest.mark.parametrize(("cosine", "first"), [("toward", 1), ("away", 2)])
def test_the_distance_joins_need_and_chance(cosine, first):
    beliefs = {"next_concept": [0.6, 0.4, 0.0], "dkt": [0.9, 0.6, 0.5]}
    context = bank([[0], [1], [2], [0, 1]], 3, 2, **beliefs)
    # Two of three answers on concept 0 were right, so the need is (0.2, 0.4, 0).
    seen, method = history(context, (0, 1), (0, 0), (0, 1)), KCPER(pool=4, cosine=cosine)
    pool = jax.jit(method.candidates)(context, seen, np.ones(4, bool), 0.7)
    cos, chance = np.array([1, 2, 0, 3 / 2**0.5]) / 5**0.5, np.array([0.9, 0.6, 0.5, 0.54])
    expected = np.hypot(1 - cos if cosine == "toward" else cos, 0.7 - chance)
    assert pool.exercises[0] == first
    np.testing.assert_array_equal(pool.exercises, expected.argsort())
    np.testing.assert_allclose(pool.reasons["distance"], np.sort(expected), rtol=1e-5)


def test_a_set_enters_with_the_exercises_nearest_the_target():
    context = bank([[0]] * 4 + [[1]], 2, 2, next_concept=[1, 0], dkt=[0.7, 0.7])
    curriculum = context.curriculum.replace(right=np.array([1.0, 9, 7, 3, 5]))
    given = context.replace(curriculum=curriculum), history(context), np.ones(5, bool)
    candidates = jax.jit(KCPER(pool=3, per_set=2).candidates)
    assert candidates(*given, 0.7).exercises.tolist() == [2, 1, 4]
    assert candidates(*given, 0.3).exercises.tolist() == [3, 0, 4]
