import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import episodes
from jaxtutor.base import Interactions
from jaxtutor.cohorts import COHORTS
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.policies.baselines import RuleTeacher
from jaxtutor.simulator.students import Course, Students

KEY = jax.random.key(0)
CHAIN = Students(
    Course(jnp.array([0.0, 0, 2]), jnp.array([[-1], [0], [-1]]), jnp.arange(4), jnp.zeros(3), 3)
)


def knowledge(concepts, students=CHAIN):
    history = Interactions.single(jnp.array(concepts, int), jnp.ones(len(concepts), bool))
    return students.knowledge(students.reset(KEY, history)[0][0])


def share_learned(concept, after=()):
    before = knowledge([*after])[concept]
    return (knowledge([*after, concept])[concept] - before) / (1 - before)


def test_prerequisites_speed_learning_and_difficulty_slows_it():
    assert share_learned(1, after=[0] * 15) > 1.5 * share_learned(1) > 0
    assert share_learned(0) > 1.5 * share_learned(2) > 0


def test_knowledge_fades_at_the_stated_rate():
    prior, fresh, stale = (knowledge(x)[0] for x in ([], [0] * 5, [0] * 5 + [2] * 100))
    assert (stale - prior) / (fresh - prior) == pytest.approx(np.exp(-0.4), rel=1e-4)


def test_students_can_be_made_never_to_learn():
    np.testing.assert_array_equal(
        knowledge([0, 1], CHAIN.replace(learning_rate=0.0)), knowledge([])
    )


def test_guesses_and_slips_bound_the_chance():
    mind = CHAIN.enrol(KEY)
    assert CHAIN.mastery(mind.replace(ability=-50.0))[0] == pytest.approx(0.15)
    assert CHAIN.mastery(mind.replace(ability=50.0))[0] == pytest.approx(0.95)


@pytest.mark.parametrize("latest", [-1, 0, 5, 9])
def test_the_teacher_draws_what_it_states(latest):
    state = jnp.int32(latest), jnp.bool_(False), 10
    draws = jax.vmap(lambda key: RuleTeacher().sample(key, *state))(seed_keys(KEY, 40_000))
    stated = RuleTeacher().probability(jnp.arange(10), *state)
    assert stated.sum() == pytest.approx(1)
    np.testing.assert_allclose(np.bincount(draws) / len(draws), stated, atol=0.01)


def test_the_log_holds_the_teachers_probabilities(log):
    # Under the logging policy, the mean of 1 / probability is the number of actions.
    assert np.mean(1 / log.action_prob) == pytest.approx(log.num_concepts, rel=0.02)
    assert (log.prerequisites[:, 0] < log.prerequisites[:, 1]).all()
    np.testing.assert_array_equal(log.exercise // 5, log.concept_set)


def test_replaying_a_log_brings_its_students_back(cohort, log, held_out):
    students, keys = cohort.students(), cohort.student_keys(log.student_ids[held_out.student])
    states = episodes.start_states(students, held_out, keys)
    made = episodes.simulate(KEY, students, cohort.rule, states, 50)
    observed, expected = held_out.answers.correct.sum(1), made.reward.sum(1)
    assert expected.mean() == pytest.approx(observed.mean(), rel=0.02)
    assert np.corrcoef(expected, observed)[0, 1] > 0.75


def test_a_recipe_knows_its_own_log(cohort, log):
    assert cohort.made(log)
    assert not cohort.made(dataclasses.replace(log, correct=~log.correct))


@pytest.mark.parametrize(("name", "concepts"), [("xes3g5m_sim", 865), ("junyi_sim", 1326)])
def test_the_large_cohorts_have_long_tails(name, concepts):
    recipe = COHORTS[name].resized(400)
    made = recipe.generate()
    assert made.synthetic and made.num_concepts == concepts
    assert len(made.correct) == recipe.num_answers
    assert made.lengths.max() > 4 * np.median(made.lengths)
