import numpy as np

from jaxtutor.recommenders.path.knowlp import KnowLP
from jaxtutor.recommenders.path.player import REWARD_SCALE
from tests.recommenders.walks import SIMILAR, WRONG, stops, walk

METHOD = KnowLP()


def mastering(*concepts, level=0.9):
    return np.where(np.isin(np.arange(8), concepts), level, 0.1)


def turned(walked):
    """For each stop, whether the similarity agent chose it."""
    acted = {name: walked.choices[name].acted for name in ("concept", "similar", "exercise")}
    assert (sum(acted.values()) == 1).all()
    return acted["similar"][~acted["exercise"]].tolist()


def test_a_walk_begins_at_the_far_end_of_the_longest_unmastered_chain():
    def opening(*mastered):
        allowed = walk(METHOD, mastering(*mastered), 0, [3]).choices["concept"].allowed[0]
        return set(np.flatnonzero(allowed))

    assert [opening(), opening(0), opening(1), opening(2, 4)] == [{0}, {1}, {2, 4}, {3}]


def test_a_stall_leads_to_a_similar_concept_and_control_returns_after_two():
    seconds = set()
    for seed in range(8):
        walked = walk(METHOD, 0.1, 0, [3], seed)
        (first, _), (second, _), (third, _) = stops(walked)[:3]
        assert first == 0 and SIMILAR[second, third]
        assert turned(walked) == [False, True, True, False]
        seconds.add(second)
    assert seconds == {5, 6}


def test_control_returns_as_soon_as_a_similar_concept_gains():
    walked = walk(METHOD, 0.1, 0.8 * (np.arange(8) > 0), [3])
    assert turned(walked)[:3] == [False, True, False]


def test_mastered_similar_concepts_are_passed_over():
    for seed in range(4):
        assert stops(walk(METHOD, mastering(5, level=0.55), 0, [3], seed))[1][0] == 6
        assert stops(walk(METHOD, mastering(5, 6, level=0.55), 0, [3], seed))[1][0] == 0


def test_gains_above_tau_never_call_the_similarity_agent():
    assert not any(turned(walk(METHOD, 0.1, 0.01, [3])))
    assert turned(walk(KnowLP(tau=0.03), 0.1, 0.01, [3]))[:3] == [False, True, False]


def test_both_concept_agents_earn_the_gain_so_far_and_exercises_only_smoothness():
    walked = walk(METHOD, 0.1, 0.01, [0])
    for name in ("concept", "similar"):
        np.testing.assert_allclose(walked.rewards[name][-1], REWARD_SCALE * 0.01, rtol=1e-4)
    stride = np.diff(WRONG[walked.exercise], prepend=0) * walked.choices["exercise"].acted
    np.testing.assert_allclose(walked.rewards["exercise"], -REWARD_SCALE * stride**2 / 2, atol=1e-4)
