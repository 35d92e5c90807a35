"""AC and DQN, and the learners that the other path-level methods share."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.base import take
from jaxtutor.benchmark import chain
from jaxtutor.kernels import policy_gradient as pg
from jaxtutor.recommenders.base import Problem
from jaxtutor.recommenders.path.ac import AC
from jaxtutor.recommenders.path.dqn import DQN, Experience
from jaxtutor.recommenders.path.player import REWARD_SCALE, Turn
from jaxtutor.simulator.classroom import Task
from jaxtutor.tracers.ensemble import Ensemble

KEY = jax.random.key(0)
# Two steps toward concept 1, which needs concept 5: nothing is gained until the second.
WORTH = REWARD_SCALE * (chain.HIGH - chain.LOW) * chain.PACE**2


@jax.jit
def trained(method):
    problem = Problem.of(chain.log(), 1, length=2, history=2)
    model = Ensemble(chain.Planted(), {"pace": jnp.array([chain.PACE])}, problem.context.curriculum)
    context = problem.context.replace(models={"dkt": model, "sandbox": model})
    params, practice = method.set_up(KEY, problem.replace(context=context))
    goal = jnp.arange(7) == 1
    practice = practice.replace(
        states=0 * practice.states,
        beliefs=0 * practice.beliefs,
        targets=practice.targets & False | goal,
    )
    params, _ = method.train(KEY, context, params, practice)
    start = practice.room.begin(model.start(), model.start(), Task(1.0 * goal, False))[1]
    options = Turn(params, context, start, 0, False).options()
    return params, options, method.gather(KEY, params, context, practice)[0]


def test_ac_learns_the_first_of_two_steps_and_its_value():
    method = AC(width=64, starts=8, rounds=800, episodes=64, gamma=0.5, gae_lambda=1.0)
    params, options, episodes = trained(method)
    logits, value = method.network("concept").apply(params["nets"]["concept"], options)
    assert logits.argmax() == 5
    assert float(value) == pytest.approx(0.5 * WORTH, rel=0.1)

    slopes = jax.jit(jax.grad(method.replace(value_weight=0.0).loss, 1))(
        KEY, params, None, episodes
    )
    moved = {
        name: any(x.any() for x in jax.tree.leaves(part))
        for name, part in slopes["nets"]["concept"]["params"].items()
    }
    assert moved == {"actor": True, "critic": False, "critic_output": False}


def test_dqn_finds_the_exact_values_from_purely_random_experience():
    method = DQN(width=32, starts=8, rounds=600, gamma=0.5, final_epsilon=1.0)
    params, options, episodes = trained(method)
    values = method.network("q").apply(params["nets"]["q"], options)
    np.testing.assert_allclose(values, 0.5 * WORTH * np.eye(7)[5], atol=0.06 * WORTH)

    nets, choice = params["nets"], episodes.choices["q"]
    last = take(Experience(choice.inputs, choice.action, episodes.rewards["q"]), np.s_[:, 1:])
    loss, slopes = jax.jit(jax.value_and_grad(method.loss, 1))(nets, nets, np.ones(7, bool), last)
    taken = np.take_along_axis(
        method.network("q").apply(nets["q"], last.options), last.action[..., None], -1
    )
    assert float(loss) == pytest.approx(
        float(np.mean((taken[..., 0] - last.reward) ** 2)), abs=1e-5
    )
    chex.assert_trees_all_equal(slopes, jax.tree.map(np.zeros_like, nets))


@given(st.integers(0, 10**6))
def test_lambda_returns_mix_the_n_step_returns(seed):
    rng, gamma, mix = np.random.default_rng(seed), 0.9, 0.6
    rewards, values = rng.normal(size=4), np.append(rng.normal(size=3), 0)
    n_step = np.cumsum(gamma ** np.arange(4) * rewards) + gamma ** np.arange(1, 5) * values
    weights = np.append((1 - mix) * mix ** np.arange(3), mix**3)
    found = jax.jit(pg.lambda_returns)(rewards, np.full(4, gamma), values, np.full(4, mix))
    assert float(found[0]) == pytest.approx(weights @ n_step, abs=1e-5)


def test_the_clip_stops_a_step_that_has_gone_far_enough():
    slope = jax.vmap(jax.grad(pg.clipped_surrogate), (0, 0, None))
    found = slope(jnp.log(jnp.array([1, 1.3, 1.3, 0.7])), jnp.array([2.0, 1, -1, -1]), 0.2)
    np.testing.assert_allclose(found, [-2, 0, 1.3, 0], atol=1e-6)
