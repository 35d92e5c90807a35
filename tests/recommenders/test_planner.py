import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxtutor.base import Curriculum, Interactions, stack
from jaxtutor.cohorts import Cohort
from jaxtutor.recommenders.base import Context, Problem
from jaxtutor.recommenders.planner import Planner
from jaxtutor.recommenders.planner.fitting import Fitting
from jaxtutor.recommenders.planner.tutor import Judgement, Tutor
from jaxtutor.recommenders.planner.worth import Aim
from jaxtutor.simulator.classroom import Task
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.growth import Growth

KEY = jax.random.key(0)
# Concept 1 needs 0. Each has one exercise.
COURSE = jax.tree.map(jnp.asarray, Curriculum.plain(3).replace(attempts=np.full(3, 1e4)))
MODEL = Growth(jnp.array([[-1], [0], [-1]]), width=2)
PARAMS = MODEL.init(KEY, COURSE)
READY = 5  # the input that holds the weakest prerequisite's knowledge


def answer(concept, correct=False):
    return Interactions.single(jnp.int32(concept), jnp.bool_(correct))


def with_rates(*rates):
    return PARAMS | {"concept": PARAMS["concept"].at[:, 1].set(jnp.array(rates, float))}


@jax.jit
def first_choice(members, wanted, judgement=Judgement(0.0, 0.0, 0.0), steps=np.ones((3, 3))):
    context = Context(COURSE, {}, None, None, 10, 0)
    ensemble = Ensemble(MODEL, members, COURSE)
    tutor = Tutor(ensemble, jnp.arange(3)[:, None], steps, context, judgement)
    task = Task(jnp.array(wanted, float), jnp.sum(jnp.array(wanted)) == 3)
    return tutor.plan(ensemble.start(), task, 1)[0][0]


def test_evidence_has_a_mean_of_zero_and_nears_the_exact_posterior():
    params = PARAMS | {"concept": PARAMS["concept"].at[0, 0].set(-1.0)}
    state = MODEL.start(params, COURSE)
    chance = float(MODEL.mastery(params, COURSE, state)[0])
    wrong, right, neither = (
        MODEL.levels(params, after)[0]
        for after in (
            *(MODEL.observe(params, COURSE, state, answer(0, y)) for y in (False, True)),
            MODEL.practise(params, state, answer(0)),
        )
    )
    np.testing.assert_allclose(chance * right + (1 - chance) * wrong, neither, atol=1e-6)
    grid = np.linspace(-7, 7, 999)
    failing = 1 - MODEL.chance(params, 1 + grid, 0.0)[0]
    posterior = stats.norm.pdf(grid, 0, np.sqrt(2 * np.exp(-0.7))) * failing
    assert float(wrong[0] - neither[0]) == pytest.approx(np.average(grid, weights=posterior), 0.1)


def test_a_concept_counts_by_its_chance_of_being_unmastered():
    params = PARAMS | {"concept": PARAMS["concept"].at[:, 0].set(jnp.array([-1.0, 0, 2]))}
    task, state = Task(jnp.ones(3), jnp.bool_(True)), MODEL.start(params, COURSE)
    aim = Aim.of(MODEL, params, state, jnp.zeros(3), task, 0.5)
    spread, mark = np.sqrt(2 * np.exp(-0.7)), float(MODEL.level_at(params, 0.5))
    margin = (mark - np.array([1, 0, -2])) / spread
    cut, below = stats.truncnorm(-np.inf, margin, scale=spread), stats.norm.cdf(margin)
    assert float(MODEL.chance(params, mark, 0.0)[0]) == pytest.approx(0.5)
    np.testing.assert_allclose(aim.weights, below / below.sum(), rtol=1e-4)
    np.testing.assert_allclose([aim.shift, aim.variance], [cut.mean(), cut.var()], rtol=1e-3)


def test_it_looks_ahead_to_a_prerequisite():
    gated = PARAMS | {"output": PARAMS["output"].at[MODEL.width + READY, 0].set(8.0)}
    members, target = stack([gated, gated]), [0, 1, 0]
    assert first_choice(members, target) == 1
    assert first_choice(members, target, Judgement(0.0, 1.0, 0.0)) == 0


def test_it_avoids_what_the_members_disagree_on_and_what_the_log_never_shows():
    members, steps = stack([with_rates(1, 0.3, 0), with_rates(-1, 0.3, 0)]), np.ones((3, 3))
    assert first_choice(members, [1, 1, 1]) == 0
    assert first_choice(members, [1, 1, 1], Judgement(1.0, 0.0, 0.0)) == 1
    steps[:, :2] = 0
    assert first_choice(members, [1, 1, 1], Judgement(0.0, 0.0, 3.0), steps) == 2


@pytest.mark.slow
def test_it_finds_learning_only_where_students_learn():
    planner = Planner(Fitting(members=1, width=2, updates=150, batch=16))

    @jax.jit
    def gain_of_five(problem):
        model = planner.policy(planner.fit(KEY, problem)[0], problem.context).ensemble
        params = jax.tree.map(lambda x: x[0], model.params)
        first = model.tracer.start(params, model.curriculum)
        last = jax.lax.fori_loop(
            0, 5, lambda _, s: model.tracer.practise(params, s, answer(0)), first
        )
        levels = (model.tracer.levels(params, state) for state in (first, last))
        before, after = (model.tracer.chance(params, x, v + first.doubt)[0] for x, v in levels)
        return (after - before)[0]

    for learning_rate in (0.0, 0.3):
        cohort = Cohort("few", 800, 16_000, 4, 40, length_spread=0, learning_rate=learning_rate)
        students, drill = cohort.students(), Interactions.single(np.zeros(5, int), np.ones(5, bool))
        before, after = (
            jax.vmap(students.reset, (0, None))(jax.random.split(KEY, 500), history)[1].mastery
            for history in (Interactions.none(), drill)
        )
        found = gain_of_five(Problem.of(cohort.generate(), 1, 5, 24))
        # Some learning passes for the fleeting part, and the lasting part cannot be negative.
        true = float((after - before)[:, 0].mean())
        assert 0.7 * true <= float(found) <= true + 0.05
