import dataclasses

import chex
import jax
import numpy as np
import pytest
from scipy.special import expit

from jaxtutor import sequences
from jaxtutor.base import Interactions
from jaxtutor.cohorts import Cohort
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.stats import scores
from jaxtutor.studies.trace.fitting import scored_answers
from jaxtutor.studies.trace.references import concept_mean
from jaxtutor.testing import awkward_log
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.reading import predict_logs
from jaxtutor.tracers.training import Answers, train_ensemble, train_tracer

KEY, TRACER = jax.random.key(0), DKT(8, 4, training=Training(epochs=3, batch=8, length=20))


def test_padding_changes_no_score():
    data = Answers.of(awkward_log(), awkward_log().split())
    params = TRACER.init(KEY, data.curriculum)

    def validate(padding):
        padded = jax.tree.map(
            lambda x: np.pad(x, [(0, 0), (0, padding), (0, 0)][: x.ndim]), data.valid
        )
        return float(jax.jit(TRACER.valid_loss)(params, data.curriculum, padded))

    assert validate(0) == pytest.approx(validate(200))


def test_the_ensemble_is_the_pure_function_vmapped_and_never_sees_test_labels():
    small = Cohort("small", 60, 1500, 5, 5).generate()
    split = small.split()
    ensemble, _ = train_ensemble(KEY, TRACER, Answers.of(small, split), members=3)
    flipped = small.correct.copy()
    flipped[small.answers_of(split.test)] ^= True
    data = Answers.of(dataclasses.replace(small, correct=flipped), split)
    params, _ = jax.vmap(lambda key: train_tracer(key, TRACER, data))(seed_keys(KEY, 3))
    chex.assert_trees_all_close(ensemble.params, params, atol=1e-3)
    chex.assert_trees_all_equal(ensemble.curriculum, data.curriculum)
    assert not np.allclose(*params["recurrent"][:2])


def test_training_beats_the_concept_mean(world, log):
    split = log.split()
    chance = expit(predict_logs(world.ensemble, log, split.test)).mean(0)
    chance = chance[sequences.ranks(log.lengths[split.test]) > 0]
    right = log.correct[scored_answers(log, split.test)]
    assert scores.auc(chance, right) > scores.auc(concept_mean(log, split)["test"], right) + 0.05
    assert scores.reliability(chance, right).error < 0.03


def test_ten_right_answers_end_above_ten_wrong(world):
    def mastery(right):
        history = Interactions.single(np.full(10, 3), np.full(10, right))
        return world.reset(KEY, history)[1].mastery[3]

    assert mastery(True) > mastery(False) + 0.2
