from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxtutor.base import Curriculum, Interactions, Observation
from jaxtutor.recommenders.base import Context, Problem
from jaxtutor.recommenders.path.ac import AC
from jaxtutor.recommenders.path.cseal import CSEAL
from jaxtutor.recommenders.path.player import Turn
from jaxtutor.simulator.classroom import Classroom, Task
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.tally import Tally

KSS = np.zeros((10, 10), bool)
KSS[[0, 0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8], [1, 2, 3, 4, 8, 4, 8, 4, 9, 7, 8, 9]] = True
CONTEXT = Context(Curriculum.plain(10), {}, KSS, None, length=6, history=1)
METHOD, KEY = CSEAL(width=4), jax.random.key(0)


@pytest.fixture(scope="module")
def fixed():
    return jax.device_get(jax.jit(METHOD.prepare)(KEY, Problem(CONTEXT, None, None)))


def turn_after(last, targets, fixed, context=CONTEXT):
    goal, right = 1.0 * np.isin(np.arange(10), targets), np.bool_(True)
    answer = Interactions.single(np.int32(last), right)
    seen = Observation(np.ones(2), np.linspace(0, 1, 10), last, right, 0.0, goal, answer=answer)
    return Turn({"fixed": fixed, "nets": None}, context, seen, 1, True)


def allowed(*turn):
    return set(np.flatnonzero(jax.jit(CSEAL.allowed)(METHOD, turn_after(*turn))))


def test_the_neighbourhood_is_two_back_one_ahead_and_siblings(fixed):
    assert set(np.flatnonzero(fixed["near"][3])) == {0, 1, 3, 4}
    for concept in range(10):
        parents = np.flatnonzero(KSS[:, concept])
        marks = [KSS[concept], *KSS[parents], *KSS.T[parents]]
        expected = {concept, *parents, *np.flatnonzero(np.any(marks, 0))}
        assert set(np.flatnonzero(fixed["near"][concept])) == expected


@pytest.mark.parametrize(
    ("last", "targets", "expected"),
    [
        (3, [8], {0, 1, 3, 4}),
        (3, [1], {0, 1}),
        (3, [7], {7}),
        (-1, [4], {0, 1, 2, 3, 4, 5}),
        (-1, [], set(range(10))),
        (3, [], {0, 1, 3, 4}),
    ],
)
def test_navigation_keeps_what_leads_to_a_target(fixed, last, targets, expected):
    assert allowed(last, targets, fixed) == expected


def test_a_concept_without_exercises_is_never_offered(fixed):
    offsets = np.append(0, np.cumsum(~np.isin(np.arange(10), [1, 7])))
    context = CONTEXT.replace(curriculum=CONTEXT.curriculum.replace(concept_offsets=offsets))
    assert allowed(3, [8], fixed, context) == {0, 3, 4}
    assert allowed(3, [7], fixed, context) == set(range(10)) - {1, 7}


def test_every_action_of_a_rollout_is_near_the_last_and_leads_to_the_target(fixed):
    model = Ensemble(Tally(), {"log_prior": np.zeros((1, 2, 10))}, CONTEXT.curriculum)
    room, task = Classroom(model, model), Task(1.0 * (np.arange(10) == 4), np.bool_(False))

    def play(key):
        lesson, seen = room.begin(model.start(), model.start(), task)
        practice = SimpleNamespace(room=room, begin=lambda key: (lesson, {}, seen))
        return METHOD.play(key, {"fixed": fixed, "nets": None}, CONTEXT, practice).choices

    actions = np.asarray(jax.jit(jax.vmap(play))(jax.random.split(KEY, 32))["concept"].action)
    assert set(actions.ravel()) == {0, 1, 2, 3, 4, 5}
    assert fixed["near"][actions[:, :-1], actions[:, 1:]].all()


def test_the_policy_is_that_of_ac_renormalised_over_the_mask(fixed):
    turn, rng = turn_after(3, [8], fixed), np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: METHOD.network("concept").init(KEY, turn.options()))
    nets = {"concept": jax.tree.map(lambda x: 0.3 * rng.normal(size=x.shape), shapes)}

    @jax.jit
    def chances(turn):
        def under(method, fixed):
            acting = turn.replace(params={"fixed": fixed, "nets": nets})
            return method.act(KEY, acting, {})[2]["concept"].log_probs

        full = jax.tree.map(np.ones_like, fixed)
        return under(AC(width=4), {}), under(METHOD, full), under(METHOD, fixed)

    plain, unmasked, masked = np.exp(chances(turn))
    np.testing.assert_allclose(unmasked, plain, rtol=1e-5)
    kept = plain * np.isin(np.arange(10), [0, 1, 3, 4])
    np.testing.assert_allclose(masked, kept / kept.sum(), rtol=1e-5)
    assert plain.std() > 0.01
