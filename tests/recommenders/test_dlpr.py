import jax
import numpy as np
import pytest

from jaxtutor.nets.heads import Options
from jaxtutor.recommenders.path.dlpr import DLPR
from jaxtutor.recommenders.path.player import REWARD_SCALE, Choice, Episodes
from jaxtutor.recommenders.path.walker import Stop
from jaxtutor.recommenders.shelves import Shelves
from tests.recommenders.walks import CONTEXT, CURRICULUM, OWNER, WRONG, stops, walk

METHOD = DLPR()


def offered(walked, step):
    return set(np.flatnonzero(walked.choices["concept"].allowed[step]))


def test_a_shelf_spreads_over_its_concepts_difficulties():
    shelves = jax.device_get(jax.jit(Shelves.of, static_argnums=1)(CURRICULUM, 3))
    assert shelves.exercises[[0, 1, 6, 7]].tolist() == [
        [1, 0, 2],
        [6, 5, 7],
        [31, 30, -1],
        [-1] * 3,
    ]
    means = jax.jit(Shelves.mean)(shelves, shelves.difficulty)
    np.testing.assert_allclose(means, [*[0.5] * 6, 0.3, 0], atol=1e-5)


@pytest.mark.parametrize("targets", [[3], [5, 6], [7], []])
def test_each_exercise_belongs_to_the_chosen_concept(targets):
    for seed in range(5):
        walked = walk(METHOD, 0.3, 0.12, targets, seed)
        assert (walked.exercise >= 0).all() and (OWNER[walked.exercise] == walked.concept).all()
        choice = walked.choices["concept"]
        assert (choice.action == walked.concept)[choice.acted].all()
        assert (choice.acted != walked.choices["exercise"].acted).all()


def test_a_stronger_student_or_a_lower_chance_of_success_starts_on_a_harder_exercise():
    def first(mastery, success=0.5):
        return WRONG[walk(DLPR(success=success), mastery, 0, [0]).exercise[0]]

    assert [first(0.12), first(0.33), first(0.55), first(0.75)] == [0.1, 0.3, 0.5, 0.7]
    assert [first(0.5, 0.6), first(0.5, 0.4)] == [0.1, 0.9]


@pytest.mark.parametrize(
    ("allowance", "used", "mastery", "expected"),
    [(5, 5, 0.7, 1), (4, 3, 0.1, 5), (4, 2, 0.3, 2), (5, 5, 0.5, 9), (18, 18, 0.5, 20)],
)
def test_the_allowance_by_hand(allowance, used, mastery, expected):
    last = Stop(0, allowance, used, 0.0)
    assert jax.jit(DLPR.allowance)(METHOD, last, mastery) == expected


def test_practice_ends_at_the_allowance_or_at_mastery():
    assert stops(walk(METHOD, 0.1, 0, [0])) == [(0, 2), (0, 6), (0, 10), (0, 6)]
    assert stops(walk(METHOD, 0.1, 0.11, [0]))[:4] == [(0, 2), (0, 3), (0, 1), (0, 1)]


def test_a_walk_begins_at_an_unmastered_concept_that_leads_to_a_target():
    mastery = np.where(np.arange(8) == 1, 0.9, 0.1)
    assert offered(walk(METHOD, mastery, 0, [3]), 0) == {0, 2, 3, 4}


def test_an_unmastered_concept_sends_the_walk_to_a_prerequisite():
    walked = walk(METHOD, np.where(np.arange(8) == 3, 0.1, 0.9), 0, [3])
    assert stops(walked)[0] == (3, 2) and offered(walked, 2) == {2, 4}
    assert stops(walked)[1:3] in ([(2, 1), (3, 5)], [(4, 1), (3, 5)])


def test_a_mastered_concept_advances_along_the_route_to_each_target_left():
    mastery = np.where(np.isin(np.arange(8), [0, 5, 6]), 0.1, 0.9)
    walks = [walk(METHOD, mastery, 0.8, [0, 5, 6], seed) for seed in range(12)]
    from_the_start = [walked for walked in walks if walked.concept[0] == 0]
    assert from_the_start and all(offered(walked, 1) == {1, 6} for walked in from_the_start)
    for walked in walks:
        done = max(walked.concept.tolist().index(target) for target in (0, 5, 6))
        assert offered(walked, done + 1) == {0, 5, 6}
    mastery[6] = 0.9
    paths = {tuple(walk(METHOD, mastery, 0.8, [0, 5], seed).concept[:6]) for seed in range(12)}
    assert paths == {(0, 1, 2, 3, 4, 5), (5, 4, 3, 2, 1, 0)}


def test_concepts_earn_the_gain_so_far_and_exercises_progress_less_the_squared_step():
    walked = walk(METHOD, 0.1, 0.01, [0])
    so_far = 0.01 * np.arange(1, 25)
    np.testing.assert_allclose(walked.rewards["concept"] / REWARD_SCALE, so_far / 24, atol=1e-6)
    stride, chosen = np.diff(WRONG[walked.exercise], prepend=0), walked.choices["exercise"].acted
    assert (stride[chosen] < 0).any() and (stride[chosen] > 0).any()
    expected = chosen * (0.5 * 0.01 - 0.5 * stride**2)
    np.testing.assert_allclose(walked.rewards["exercise"] / REWARD_SCALE, expected, atol=1e-5)


def test_only_the_exercise_decider_learns_from_one_step_targets():
    method, key = DLPR(width=2, gamma=1.0, gae_lambda=1.0), jax.random.key(0)
    zeros, true = np.zeros((1, 2)), np.ones((1, 2), bool)
    options = Options(np.zeros((1, 2, 1)), np.zeros((1, 2, 1, 1)))
    choice = Choice(options, true[..., None], 0 * true, zeros[..., None], zeros, true)
    shapes = jax.eval_shape(method.network("concept").init, key, options)
    net = jax.tree.map(lambda x: np.zeros(x.shape), shapes)
    names = "concept", "exercise"
    params = {"nets": dict.fromkeys(names, net)}

    def loss(*rewarded):
        rewards = {name: np.array([[0.0, name in rewarded]]) for name in names}
        episodes = Episodes(dict.fromkeys(names, choice), rewards, zeros, true, None)
        return jax.jit(DLPR.loss)(method, key, params, CONTEXT, episodes)

    # With values of 0, the last reward is in both steps' full returns, but in one one-step target.
    assert [loss("concept"), loss("exercise")] == pytest.approx([0.5, 0.25], abs=1e-5)
