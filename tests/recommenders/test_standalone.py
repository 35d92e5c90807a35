import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import settings
from jaxtutor.base import Observation
from jaxtutor.recommenders.base import OBSERVER, Ranker, Ranking
from jaxtutor.recommenders.registry import METHODS
from jaxtutor.recommenders.standalone import Standalone
from jaxtutor.rollout import replay
from jaxtutor.simulator.classroom import Task
from jaxtutor.testing import awkward_log, problem_of


class Echo(Ranker):
    """Sets the latest exercises again, in their order."""

    def rank(self, key, params, context, history, allowed):
        return Ranking(history.exercise[-context.length :], jnp.zeros(context.length))


def along_a_log(method, problem):
    """The method's choices at seven logged steps, and the answers from three steps before them."""
    key, context = jax.random.key(0), problem.context
    student, task = problem.train.lengths.argmax(), Task(jnp.ones(7), jnp.bool_(True))
    history, latest = problem.train.before(student, 9, 20), problem.train.window(student, 8, 7)
    blank = jnp.zeros((7, 7))
    seen = Observation(blank, blank, latest.concepts[:, 0], latest.correct, blank[0], answer=latest)
    policy = Standalone(method, method.fit(key, problem)[0], context, task)
    target, _ = replay(key, policy, history, seen, seen.action)
    return target.actions[:, 0], problem.train.window(student, 6, 7)


def test_a_list_is_made_afresh_from_the_answers_so_far():
    problem = problem_of(awkward_log(), (OBSERVER,), length=3)
    chosen, earlier = jax.jit(along_a_log)(Echo(), problem)
    np.testing.assert_array_equal(chosen, problem.context.curriculum.concepts[earlier.exercise, 0])


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "lookahead" else pytest.mark.slow) for n in METHODS]
)
def test_every_method_runs_along_a_log(name):
    method = settings.sized(METHODS[name], "quick")
    problem = problem_of(awkward_log(), (OBSERVER, *method.NEEDS), length=3)
    fast = {"xla_backend_optimization_level": 0}
    chosen, _ = jax.jit(along_a_log, compiler_options=fast)(method, problem)
    assert problem.context.curriculum.teachable[chosen].all()
