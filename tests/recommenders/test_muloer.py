import jax
import numpy as np

from jaxtutor.recommenders.item.muloer import MulOER
from tests.recommenders.banks import bank, history, rank

# Four exercises on each of 12 concepts. Concept 0 is the most needed.
MASTERY = np.array([0.3, 0.05, 0.15, 0.45, 0.6, 0.7, 0.8, 0.81, 0.82, 0.83, 0.9, 0.99])
CONCEPT = np.arange(48) // 4
NEXT = np.where(np.arange(12), 0.05, 0.45)
CONTEXT = bank(CONCEPT[:, None], 12, 4, next_concept_attention=NEXT, simplekt=MASTERY)
METHOD = MulOER(pool=40, population=20, rounds=60)


def ranking(method, allowed=CONCEPT >= 0):
    return jax.device_get(rank(method, CONTEXT, history(CONTEXT), allowed))


def steps(found):
    return np.diff(MASTERY[CONCEPT[found.exercises]])


def test_the_search_beats_the_plain_top_list_and_teaches_from_easy_to_hard():
    given = CONTEXT, history(CONTEXT), CONCEPT >= 0, 0.3
    top = jax.jit(METHOD.candidates)(*given).exercises[:4]
    assert set(CONCEPT[top]) == {0}  # so its fitness is 0
    found = ranking(METHOD)
    assert len(set(CONCEPT[found.exercises])) == 4 and (steps(found) < 0).all()


def test_raising_lambda_shrinks_the_steps_in_difficulty():
    found = [ranking(METHOD.replace(smoothness=weight)) for weight in (0.0, 1.0, 1e5)]
    rough, smooth, flat = (np.mean(steps(each) ** 2) for each in found)
    assert rough > smooth > flat


def test_delta_is_a_chance_of_failure():
    # The pool has room for 10 of the 12 concepts, so a hard target leaves out the easiest two.
    hard, easy = (ranking(METHOD.replace(failure=failure)) for failure in (0.95, 0.05))
    for found, target in ((hard, 0.05), (easy, 0.95)):
        chance, need = found.reasons["chance"], found.reasons["need"]
        expected = np.hypot(1 - need, target - chance)
        np.testing.assert_allclose(found.reasons["distance"], expected, rtol=1e-5)
    assert hard.reasons["chance"].max() < 0.9
