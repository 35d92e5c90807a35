import dataclasses

import chex
import jax
import numpy as np
import pytest

from jaxtutor import sequences
from jaxtutor.base import take
from jaxtutor.ranking import protocol, scoring
from jaxtutor.ranking.protocol import Labels
from jaxtutor.testing import awkward_log

LOG = awkward_log()
SPLIT = LOG.split()
CURRICULUM = sequences.curriculum(LOG, SPLIT.train)
score = jax.jit(scoring.score, static_argnames=("cutoffs", "source"))


def slates(log=LOG, **rule):
    return protocol.slates(log, SPLIT.test, SPLIT.train, CURRICULUM, Labels(**rule))


def test_slates_match_a_plain_reading_of_each_log():
    found, expected = slates(shown=8, active_share=0.3, follow_ups="kept"), {}
    for student in SPLIT.test:
        at = LOG.answers_of(np.array([student]))
        exercises, correct = LOG.exercise[at].tolist(), LOG.correct[at].tolist()
        wanted = max(round(0.6 * len(set(exercises))), 1)
        cut = next(n for n in range(len(at) + 1) if len(set(exercises[:n])) == wanted)
        wrong = {
            e: not c for e, c in reversed(list(zip(exercises[cut:], correct[cut:], strict=True)))
        }
        wrong.pop(exercises[cut - 1], None)
        if len(wrong) > 1:
            expected[student] = exercises[:cut][-8:], dict(sorted(wrong.items()))
    assert found.student.tolist() == list(expected)
    for row, (history, wrong) in enumerate(expected.values()):
        one = take(found, row)
        assert one.history.exercise[one.history.mask].tolist() == history
        assert one.candidates[one.candidates >= 0].tolist() == list(wrong)
        assert one.relevant[: len(wrong)].tolist() == list(wrong.values())
    long = LOG.lengths[found.student] >= np.quantile(LOG.lengths[SPLIT.train], 0.7)
    assert found.active.tolist() == long.tolist() and 0 < long.mean() < 1


def test_the_published_chunks_hold_every_answer_once_and_offer_each_concept():
    found = slates(source="shown", shown=20)
    chex.assert_trees_all_equal(
        found.history.correct[found.history.mask], LOG.correct[LOG.answers_of(SPLIT.test)]
    )
    for row in range(len(found.student)):
        one = take(found, row)
        offered = CURRICULUM.concepts[one.candidates[one.candidates >= 0]]
        assert set(one.history.concepts[one.history.mask].ravel()) - {-1} <= set(offered.ravel())


def test_scores_by_hand():
    """Exercises 2, 10 and 18 are on concept 2; 3 and 4 are on their own; 7 is on 2 and 4."""
    slate = take(slates(), 0).replace(
        candidates=np.array([2, 3, 4, 7, 10, -1]), relevant=np.array([1, 0, 1, 0, 1, 0], bool)
    )
    found = score(np.array([3, 2, 10]), slate, CURRICULUM, cutoffs=(3,), source="later")[:, 0]
    np.testing.assert_allclose(found, [1.1309 / 2.1309, 2 / 3, 2 / 3, 2 / 3, 2 / 3, 2 / 3], 1e-4)

    # Concept 2 is last wrong, 4 is last right, and 3 is not in the chunk.
    concepts = np.array([[2, -1], [4, -1], [2, -1], [4, -1]])
    chunk = take(slate.history, slice(-4, None)).replace(
        concepts=concepts, correct=np.array([1, 0, 0, 1], bool)
    )
    found = score(
        np.array([3, 4, 7]),
        slate.replace(history=chunk),
        CURRICULUM,
        cutoffs=(2, 3),
        source="shown",
    )
    assert found[:4, 0].tolist() == pytest.approx([0.6309, 0.5, 0.5, 2 / 3], 1e-3)
    assert np.isnan(found[0, 1]) and found[2, 1] == 0.5


def test_scaffolding_is_no_candidate_but_a_fixed_sequence_is():
    """Exercises 2 to 13 come in order. To fail 11 leads on to 20 and then 21."""
    rng, logs = np.random.default_rng(0), []
    for right in rng.random((LOG.num_students, 14)) < 0.5:
        order = [*range(2, 12), *([] if right[9] else [20, 21]), 12, 13]
        logs.append((np.int32(order), right[: len(order)]))
    exercise, correct = map(np.concatenate, zip(*logs, strict=True))
    offsets = np.cumsum([0, *(len(order) for order, _ in logs)])
    log = dataclasses.replace(
        LOG, offsets=offsets, exercise=exercise, concept_set=exercise % 8, correct=correct
    )
    assert np.flatnonzero(protocol.follow_ups(log, SPLIT.train)).tolist() == [20, 21]
    assert set(slates(log, follow_ups="kept").candidates.ravel()) - set(
        slates(log).candidates.ravel()
    ) == {20, 21}
