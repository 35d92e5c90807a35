import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.base import Interactions, Observation
from jaxtutor.recommenders.path.gehrl import GEHRL, Segment
from jaxtutor.recommenders.path.player import Turn
from tests.recommenders.untrained import chain_problem, quickly, random_nets

# A counting tracer passes this `mastered` often enough for segments of every length.
METHOD = GEHRL(
    width=8, starts=16, episodes=64, mastered=0.55, alpha=0.7, beta=0.4, gamma=0.9, gae_lambda=1.0
)
LENGTH, CONCEPTS = 8, 7


@pytest.fixture(scope="module")
def problem():
    return chain_problem(LENGTH)


@pytest.fixture(scope="module")
def played(problem):
    def play(key, nets, problem):
        params, practice = METHOD.set_up(key, problem)
        params |= {"nets": nets}
        episodes = METHOD.gather(key, params, problem.context, practice)[0]
        returns = {
            name: jax.vmap(METHOD.returns)(choice, episodes.rewards[name])
            for name, choice in episodes.choices.items()
        }
        return params, episodes, returns

    return jax.device_get(quickly(play)(jax.random.key(0), random_nets(METHOD, problem), problem))


def segments(episodes):
    """Each segment's episode, first step, end and sub-goal."""
    high = episodes.choices["subgoal"]
    for episode, opens in enumerate(high.acted):
        begins = np.flatnonzero(opens)
        for begin, end in zip(begins, [*begins[1:], LENGTH], strict=True):
            yield episode, begin, end, high.action[episode, begin]


def observation(mastery=(0.2,) * CONCEPTS, goal=(0,) * CONCEPTS, correct=False):
    answer = Interactions.single(np.int32(0), np.bool_(correct))
    mastery, goal = np.float32(mastery), np.float32(goal)
    return Observation(mastery, mastery, np.int32(0), answer.correct, 0.0, goal, answer=answer)


def test_a_segment_keeps_its_subgoal_stays_near_it_and_ends_on_it(played):
    params, episodes, _ = played
    low, near, lengths = episodes.choices["concept"], params["fixed"]["near"], set()
    # A step shows the concept of the step before, and the low level its sub-goal.
    taught, shown = low.inputs.traits[:, 1:, 3].argmax(-1), low.inputs.traits[:, :, -1].argmax(-1)
    for episode, begin, end, subgoal in segments(episodes):
        lengths.add(end - begin)
        assert (shown[episode, begin:end] == subgoal).all()
        assert near[subgoal, taught[episode, begin:end]].all()
        assert list(low.acted[episode, begin:end]) == [True, True, False][: end - begin]
        if end - begin == 3 and end < LENGTH:
            assert taught[episode, end - 1] == subgoal
    assert lengths == {1, 2, 3}


def test_the_selector_follows_the_graph(played):
    near = played[0]["fixed"]["near"]
    assert (near.sum(1) == 4).all()
    assert set(np.flatnonzero(near[2])) == {5, 1, 4, 2}


def test_each_level_earns_its_own_return(played):
    _, episodes, returns = played
    gains, successes = episodes.gain.sum(1), set()
    for episode, begin, end, _ in segments(episodes):
        later = episodes.choices["subgoal"].acted[episode, end:].sum()
        assert returns["subgoal"][episode, begin] == pytest.approx(
            0.9**later * gains[episode], abs=1e-6
        )
        low = returns["concept"][episode, begin:end]
        np.testing.assert_allclose(low, low[-1] * 0.9 ** np.arange(end - begin)[::-1], atol=1e-6)
        success = round(float(low[-1] - 0.4 * gains[episode]) / 0.7, 4)
        successes.add(success)
        if end - begin == 3:
            assert success >= episodes.correct[episode, end - 1]
        elif end < LENGTH:
            assert success == 1
    assert successes == {0, 1}


def test_the_subgoal_changes_the_low_level_among_the_same_concepts(problem, played):
    def log_probs(params, context, subgoal):
        turn = Turn(params, context, jax.tree.map(jnp.asarray, observation()), 1, False)
        return METHOD.act(jax.random.key(0), turn, Segment(subgoal, 1))[2]["concept"].log_probs

    both = quickly(jax.vmap(log_probs, (None, None, 0)))
    one, other = np.exp(both(played[0], problem.context, np.array([1, 4])))
    np.testing.assert_array_equal(one > 0, other > 0)
    assert np.abs(one - other).max() > 0.01


@pytest.mark.parametrize(
    ("used", "seen", "ends", "succeeds"),
    [
        (1, observation(correct=True), False, False),
        (3, observation(correct=True), True, True),
        (3, observation(), True, False),
        (1, observation(mastery=[0, 0, 0.6, 0, 0, 0, 0]), True, True),
        (1, observation([0.5, 0.5, 0, 0, 0, 0, 0], goal=[1, 1, 0, 0, 0, 0, 0]), True, True),
        (1, observation([0.5, 0.4, 0, 0, 0, 0, 0], goal=[1, 1, 0, 0, 0, 0, 0]), False, False),
    ],
)
def test_what_ends_a_segment(problem, used, seen, ends, succeeds):
    turn = Turn({}, problem.context, seen, used, True)
    memory, rewards = METHOD.observe(turn, Segment(2, used), 0.0)
    assert (memory.used == 0) == ends
    assert rewards["concept"] == pytest.approx(0.7 * succeeds)
