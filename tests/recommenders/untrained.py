"""A small problem, and random weights, for tests of path-level methods that train little."""

import jax
import numpy as np

from jaxtutor import testing
from jaxtutor.benchmark import chain
from jaxtutor.recommenders.base import OBSERVER
from jaxtutor.recommenders.path.practice import SANDBOX


def quickly(function):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def chain_problem(length):
    """The planted chain's log and graph, with counting tracers."""
    return testing.problem_of(chain.log(), (OBSERVER, SANDBOX), length, history=8)


def random_nets(method, problem):
    """Weights with no layer at zero, so that every input shows in the output."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(method.set_up, jax.random.key(0), problem)[0]["nets"]
    return jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype(x.dtype), shapes)
