import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from jaxtutor.learning.learners import AdamW
from jaxtutor.policies.cql import CQL, _ConservativeBackup, _Transitions
from jaxtutor.policies.decision_transformer import Demonstrations

KEY, HORIZON = jax.random.key(0), 4
METHOD = CQL(width=32, batch=128, backups=40, updates=20, optimizer=AdamW(1e-2))
# By state and action. Action 1 pays less now, but leads to the richer state 1.
REWARD = np.array([[1.0, 0.0], [4.0, 3.0]], np.float32)
STATE, STEP = np.meshgrid([0, 1], np.arange(HORIZON))


def optimal_q(reward):
    q = [reward]
    for _ in range(HORIZON - 1):
        q.insert(0, reward + q[0].max(1))
    return np.array(q)


@pytest.fixture(scope="module")
def data():
    """Mostly myopic episodes, in which action 2 never appears."""
    visited = (np.random.default_rng(0).random((2000, HORIZON + 1)) < 0.3).astype(int)
    state, action = visited[:, :-1], visited[:, 1:]
    return Demonstrations.of(np.float32(state[..., None]), action, REWARD[state, action], 3)


def learned_q(alpha, data):
    policy, _ = METHOD.replace(alpha=alpha).fit(KEY, data)
    return METHOD.policy(policy.params, data).scores(np.float32(STATE[..., None]), STEP)


@pytest.fixture(scope="module")
def fitted(data):
    """Q `[T, states, actions]` for no penalty, the default and a heavy one."""
    return np.asarray(jax.jit(jax.vmap(learned_q, (0, None)))(jnp.array([0, CQL.alpha, 30]), data))


def test_it_gives_up_reward_now_until_the_last_step(fitted):
    best = optimal_q(REWARD).argmax(-1)
    assert best.tolist() == [[1, 1]] * 3 + [[0, 0]]
    np.testing.assert_array_equal(fitted[1].argmax(-1), best)


def test_without_the_penalty_q_is_exact(data):
    q = jax.jit(learned_q)(0.0, data.replace(num_actions=2))
    exact = optimal_q((REWARD - data.reward.mean()) / data.reward.std())
    np.testing.assert_allclose(q, exact, atol=0.05)


def test_the_penalty_keeps_it_off_the_unseen_action(fitted):
    margin = fitted[..., :2].min(-1) - fitted[..., 2]
    assert margin[0].min() < 0 and margin[1].min() > 1


def test_a_heavy_penalty_clones_the_behaviour(fitted):
    chances = special.softmax(fitted[2], -1)
    np.testing.assert_allclose(chances, np.broadcast_to([0.7, 0.3, 0], chances.shape), atol=0.06)


def test_the_trained_network_picks_the_next_action_and_the_frozen_one_values_it():
    class Table:
        def apply(self, params, scale, features, step):
            return params[step]

    q, frozen = jnp.array([[1.0, 2.0], [5.0, 4.0]]), jnp.array([[3.0, 9.0]])
    batch = _Transitions(None, jnp.array([0]), jnp.array([1]), jnp.array([0.5]), None, frozen)
    loss = _ConservativeBackup(Table(), (1, 1), None, 0.25).loss(KEY, q, batch)
    assert loss == pytest.approx((2 - 3.5) ** 2 / 2 + 0.25 * np.log(1 + np.exp(-1)))
