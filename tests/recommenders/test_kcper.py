import itertools

import jax
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from jaxtutor.recommenders.item.kcper import KCPER
from tests.recommenders.banks import bank, history, rank

SETS = [[0], [0], [0], [0], [0, 1], [0, 2], [1, 2], [1], [2, 3], [1, 3]]
CONTEXT = bank(SETS, 4, 3, next_concept=[0.7, 0.1, 0.1, 0.1], dkt=[0.7, 0.9, 0.5, 0.3])
Q = np.array([[float(c in members) for c in range(4)] for members in SETS])
METHOD = KCPER(pool=10, levels=10, proposals=40, temperature=0.3, cooling=0.8)


def ranking(allowed, method=METHOD, context=CONTEXT):
    return jax.device_get(rank(method, context, history(context), np.isin(range(10), allowed)))


def diversity(exercises):
    return pdist(Q[list(exercises)], "cosine").mean()


def test_annealing_diversifies_a_best_list_of_one_concept():
    given = CONTEXT, history(CONTEXT), np.ones(10, bool), 0.7
    assert diversity(jax.jit(METHOD.candidates)(*given).exercises[:3]) == 0
    found = ranking(range(10))
    assert diversity(found.exercises) == 1 and len(set(found.exercises)) == 3
    assert (np.diff(found.reasons["distance"]) > 0).all()


@pytest.mark.parametrize("allowed", [range(7), range(6), [0, 1, 4, 6, 9], [4, 5, 6]])
def test_it_finds_the_exhaustive_optimum_of_a_tiny_pool(allowed):
    found = ranking(allowed).exercises
    assert set(found) <= set(allowed)
    best = max(map(diversity, itertools.combinations(allowed, 3)))
    assert diversity(found) == pytest.approx(best)


@pytest.mark.parametrize(("success", "expected"), [(0.9, [7, 8, -1]), (0.1, [8, 7, -1])])
def test_delta_is_a_chance_of_success(success, expected):
    assert ranking([7, 8], METHOD.replace(success=success)).exercises.tolist() == expected
