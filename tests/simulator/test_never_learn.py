import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor import episodes
from jaxtutor.base import Interactions, stack, take
from jaxtutor.policies.baselines import EpsilonGreedy
from jaxtutor.rollout import follow
from jaxtutor.simulator.never_learn import Frozen, NeverLearn

KEY = jax.random.key(0)
PASTS = [Interactions.single(np.arange(5), np.arange(5) > i) for i in (0, 4)]


@pytest.fixture(scope="module")
def taught(world):
    beliefs = stack([jax.jit(world.reset)(KEY, past)[0] for past in PASTS] * 64)
    states = Frozen.of(beliefs)
    return beliefs, episodes.simulate(KEY, NeverLearn(world), EpsilonGreedy(1.0), states, 60)


def test_answers_come_from_the_first_belief_however_long_they_practise(taught):
    beliefs, made = taught
    chance = np.take_along_axis(beliefs.observation.mastery, made.action, 1)
    np.testing.assert_allclose(made.extras["chance"], chance, atol=1e-6)
    for part in (np.s_[::2], np.s_[1::2], np.s_[:, 30:]):
        assert made.extras["correct"][part].mean() == pytest.approx(chance[part].mean(), abs=0.025)


def test_the_policy_sees_what_the_model_makes_of_those_answers(world, taught):
    start, made = take(taught, 1)
    answers = Interactions.single(made.action, made.extras["correct"])
    seen = jax.device_get(follow(world, start, made.action, answers))
    np.testing.assert_allclose(made.features, seen.features, atol=1e-5)
    np.testing.assert_allclose(made.reward[:-1], seen.reward[1:], atol=1e-5)
    np.testing.assert_allclose(made.extras["gain"][:-1], np.diff(seen.mastery.mean(1)), atol=1e-5)


def test_chances_are_fixed_after_the_history(world):
    reset = jax.jit(NeverLearn(world).reset)
    state, seen = reset(KEY, PASTS[1], reset(KEY, PASTS[0])[0])
    whole = jax.tree.map(jnp.append, *PASTS).replace(concepts=np.tile(np.arange(5), 2)[:, None])
    expected = jax.jit(world.reset)(KEY, whole)[1]
    chex.assert_trees_all_close((state.chances, seen), (expected.mastery, expected), atol=1e-6)
