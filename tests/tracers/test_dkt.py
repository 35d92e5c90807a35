import dataclasses

import chex
import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxtutor import sequences
from jaxtutor.base import Curriculum, Interactions
from jaxtutor.cohorts import Cohort
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.stats import scores
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.ensemble import stepwise_logits
from jaxtutor.tracers.training import Answers, NextAnswer, Training, train_ensemble, train_tracer

KEY, TRACER = jax.random.key(0), DKT(8, 4)
PARAMS = TRACER.init(KEY, Curriculum(6, 6))


def rows(width=2):
    rng = np.random.default_rng(0)
    concepts = np.stack([rng.integers(3, size=(2, 12)), rng.choice([-1, 3, 4], (2, 12))], -1)
    concepts[:, 5] = 1, 3
    first = np.tile(np.isin(np.arange(12), [0, 8]), (2, 1))
    right = rng.random((2, 12)) < 0.5
    return Interactions(concepts[..., 0], concepts[..., :width], right, first, first | True)


def logits(answers):
    return np.asarray(TRACER.logits(None, PARAMS, answers))


@pytest.mark.parametrize("width", [1, 2])
def test_stepwise_tracing_equals_the_training_path(width):
    answers = rows(width)
    np.testing.assert_allclose(stepwise_logits(PARAMS, TRACER, answers), logits(answers), atol=1e-6)


@pytest.mark.parametrize("step", [0, 5])
def test_no_prediction_reads_its_own_answer_or_a_later_one(step):
    answers = rows()
    flipped = logits(answers.replace(correct=answers.correct ^ (np.arange(12) >= step)))
    np.testing.assert_array_equal(flipped[:, : step + 1], logits(answers)[:, : step + 1])
    assert (flipped[:, step + 1] != logits(answers)[:, step + 1]).all()


def test_a_second_concept_counts():
    answers = rows()
    answers.concepts[:, 5, 1] = 5
    assert (logits(answers) != logits(rows()))[:, 5:7].all()


def test_students_who_share_a_row_do_not_mix():
    alone = jax.tree.map(lambda x: x[:, 8:], rows())
    np.testing.assert_allclose(logits(rows())[:, 8:], logits(alone), atol=1e-6)


def test_padding_changes_no_score():
    def validate(padding):
        padded = jax.tree.map(lambda x: np.pad(x, [(0, 0), (0, padding), (0, 0)][: x.ndim]), rows())
        return NextAnswer(TRACER, 1, 1).validate(PARAMS, Answers(None, None, padded))

    assert validate(0) == pytest.approx(validate(200))


def test_the_ensemble_is_the_pure_function_vmapped_and_never_sees_test_labels():
    small = Cohort("small", 60, 1500, 5, 5).generate()
    split, training = small.split(), Training(epochs=3, batch=8, length=20)
    ensemble, _ = train_ensemble(KEY, TRACER, Answers.of(small, split), training, members=3)
    flipped = small.correct.copy()
    flipped[small.answers_of(split.test)] ^= True
    data = Answers.of(dataclasses.replace(small, correct=flipped), split)
    params, _ = jax.vmap(lambda key: train_tracer(key, TRACER, data, training))(seed_keys(KEY, 3))
    chex.assert_trees_all_close(ensemble.params, params, atol=1e-3)
    assert not np.allclose(*params["recurrent"][:2])


def test_training_beats_the_concept_mean(world, log):
    split = log.split()
    train = sequences.stream(log, split.train)
    means = np.bincount(train.concepts[:, 0], train.correct) / np.bincount(train.concepts[:, 0])
    test = sequences.gather(log, sequences.packed_positions(log, split.test))
    members = jax.vmap(stepwise_logits, (0, None, None))(
        world.ensemble.params, world.ensemble.tracer, test
    )
    chance, right = expit(members).mean(0)[test.mask], test.correct[test.mask]
    assert scores.auc(chance, right) > scores.auc(means[test.concepts[test.mask, 0]], right) + 0.05
    assert scores.reliability(chance, right).error < 0.03


def test_ten_right_answers_end_above_ten_wrong(world):
    def mastery(right):
        history = Interactions.single(np.full(10, 3), np.full(10, right))
        return world.reset(KEY, history)[1].mastery[3]

    assert mastery(True) > mastery(False) + 0.2
