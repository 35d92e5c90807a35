import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.base import Curriculum, Interactions, take
from jaxtutor.benchmark import chain
from jaxtutor.recommenders.base import OBSERVER
from jaxtutor.recommenders.path.inner_model import InnerModel
from jaxtutor.recommenders.path.player import Turn
from jaxtutor.recommenders.path.rltutor import INNER, RLTutor
from jaxtutor.simulator.classroom import Classroom, Rules
from jaxtutor.tracers.das3h import DAS3H
from jaxtutor.tracers.ensemble import Ensemble
from tests.recommenders.untrained import chain_problem, quickly, random_nets

LENGTH, KEY = 6, jax.random.key(0)
METHOD = RLTutor(width=4, starts=2, rounds=2, episodes=2, delay=0.0)


@pytest.fixture(scope="module")
def problem():
    """Its only model is the inner one, and that is the planted student."""
    problem = chain_problem(LENGTH)
    planted = Ensemble(chain.Planted(), {"pace": np.array([0.97])}, problem.context.curriculum)
    return problem.replace(context=problem.context.replace(models={INNER: planted}))


def test_training_needs_no_model_but_the_inner_one_and_samples_its_answers(problem):
    assert METHOD.NEEDS == (INNER,)
    curves = jax.eval_shape(METHOD.fit, KEY, problem)[1]
    assert curves["reward"].shape == (METHOD.rounds,)
    outer = problem.context.replace(rules=Rules("thresholded", "initial"))
    assert METHOD.room(problem.replace(context=outer)).rules == Rules("sampled", "updated")


def test_recall_is_whole_at_first_and_decays_towards_memory():
    recall = METHOD.recall(0.2, np.array([0, 10, 100, np.inf]))
    np.testing.assert_allclose(recall, 0.2 + 0.8 * np.array([1, 4**-0.8, 31**-0.8, 0]), 1e-6)


@quickly
def refit(deviation, answers):
    """On a DAS3H whose weights are 0, so that only ability can move a prediction."""
    curriculum, model = Curriculum.plain(3), InnerModel(DAS3H(memory=2), deviation)
    inner = Ensemble(model, take(model.init(KEY, curriculum), None), curriculum)
    state = inner.after(answers)
    return take(state, 0), inner.mastery(state)[0], inner.chance(state, curriculum.bank)


@pytest.mark.parametrize("right", [0, 4, 12])
def test_refitting_finds_the_most_probable_ability(right):
    correct = np.random.default_rng(0).permutation(12) < right
    answers = Interactions.single(np.arange(12) // 9, correct).replace(gap=np.full(12, 2.0))
    state, mastery, chance = jax.device_get(refit(0.6, answers))
    grid = np.linspace(-3, 3, 6001)
    best = grid[np.argmax(right * grid - 12 * np.logaddexp(0, grid) - grid**2 / (2 * 0.6**2))]
    assert state.ability == pytest.approx(best, abs=0.03)
    # Failures lower even the concept that was never asked.
    np.testing.assert_allclose([mastery, chance], 1 / (1 + np.exp(-best)), atol=0.01)
    assert state.lag.tolist() == [6, 0, np.inf]
    np.testing.assert_allclose(refit(0.0, answers)[1], 0.5)


@quickly
def rewards(method, context, goal, path):
    def step(view, concept):
        seen = blank.replace(answer=Interactions.single(concept, jnp.bool_(False)))
        view, own = method.observe(Turn({}, context, seen, 1, True), view, jnp.nan)
        return view, own["concept"]

    model = context.models[INNER]
    task = context.rules.tasks(goal)["tga"]
    blank = Classroom(model, model).begin(model.start(), model.start(), task)[1]
    view = method.remember({}, context, Interactions.none())
    return jax.lax.scan(step, view.replace(goal=goal), path)[1]


def test_reward_is_the_weighted_log_recall(problem):
    goal, path = np.array([0, 0, 0.25, 0, 0, 0.75, 0]), np.array([2, 6, 6, 5, 6, 6])
    found = rewards(METHOD.replace(ability_deviation=0.0), problem.context, goal, path)
    lags = np.array([[0, 1, 2, 3, 4, 5], [np.inf] * 3 + [0, 1, 2]])
    memory = 0.05 + 0.9 * 0.97 * np.array([[0] * 6, [0, 0, 0, 1, 1, 1]])
    recall = memory + (1 - memory) * (1 + 0.3 * lags) ** -0.8
    np.testing.assert_allclose(found, [0.25, 0.75] @ np.log(recall / 0.05), 1e-4)


@pytest.mark.parametrize(("delay", "drills"), [(0.0, True), (100.0, False)])
def test_without_a_delay_a_useless_drill_earns_more_than_the_chain(problem, delay, drills):
    method, goal = METHOD.replace(ability_deviation=0.0, delay=delay), np.eye(7)[2]
    drill, taught = (
        np.asarray(rewards(method, problem.context, goal, np.array(path)))
        @ method.gamma ** np.arange(LENGTH)
        for path in ([2] * LENGTH, [*chain.CHAIN, 2, 2])
    )
    assert (drill > taught) == drills


def test_teaching_follows_the_inner_model_whatever_the_observer_believes(problem):
    params, context = {"fixed": {}, "nets": random_nets(METHOD, problem)}, problem.context
    observer = chain_problem(LENGTH).context.models[OBSERVER]
    room, targets = Classroom(observer, observer), np.arange(7) % 3 == 2
    history = Interactions.single(np.array([5, 1]), np.array([True, True]))

    @quickly
    def two_steps(belief, task, correct):
        tutor, seen = METHOD.policy(params, context), room.begin(belief, belief, task)[1]
        answered = seen.replace(answer=Interactions.single(jnp.int32(4), correct))

        def step(carry, seen):
            carry, decision = tutor.step(KEY, carry, seen)
            return carry, decision.preferences

        both = jax.tree.map(lambda *x: jnp.stack(x), seen, answered)
        (view, _), preferences = jax.lax.scan(step, tutor.start(KEY, history, seen), both)
        return view.goal, view.student.ability[0], preferences

    beliefs = np.random.default_rng(0).uniform(1, 9, (2, 1, 2, 7))
    unmastered = ~np.isin(np.arange(7), [5, 1])
    for task, wanted in zip(Rules().tasks(targets).values(), (targets, unmastered), strict=True):
        first, second = (jax.device_get(two_steps(belief, task, True)) for belief in beliefs)
        np.testing.assert_allclose(first[0], wanted / wanted.sum())
        np.testing.assert_array_equal(first[2], second[2])
        _, ability, preferences = jax.device_get(two_steps(beliefs[0], task, False))
        assert ability < first[1] and not np.allclose(preferences[1], first[2][1])
