import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.base import Interactions, Observation, TimeStep, stack
from jaxtutor.kernels import moves
from jaxtutor.kernels.returns import returns_to_go
from jaxtutor.learning.learners import AdamW
from jaxtutor.learning.sweep import seed_keys
from jaxtutor.policies.decision_transformer import DecisionTransformer, Demonstrations
from jaxtutor.rollout import replay, rollout

KEY, NEW, HORIZON = jax.random.key(0), Interactions.none(), 5
METHOD = DecisionTransformer(width=16, batch=32, epochs=12, optimizer=AdamW(1e-2))


class Matching:
    """Shows a coin, and pays 1 for naming it."""

    def reset(self, key, history, state=None):
        seen = self._toss(key, jnp.int32(-1), jnp.float32(0))
        return seen.features[0], seen

    def step(self, key, state, action):
        seen = self._toss(key, action, jnp.float32(action == state))
        return seen.features[0], TimeStep(seen, seen.reward, {})

    def _toss(self, key, action, reward):
        return Observation(
            1.0 * jax.random.bernoulli(key, shape=(1,)), jnp.zeros(2), action, reward > 0, reward
        )


@pytest.fixture(scope="module")
def data():
    coin, action = np.random.default_rng(0).integers(2, size=(2, 2000, HORIZON))
    paid = np.float32(coin == action)
    return [Demonstrations.of(np.float32(coin[..., None]), action, r, 2) for r in (paid, -paid)]


@pytest.fixture(scope="module")
def policies(data):
    return METHOD.fit_many(seed_keys(KEY, 2), data, None, ["paid", "fined"])[0]


def test_it_earns_what_is_requested_from_random_demonstrations(policies):
    def earned(target, key):
        return rollout(
            key, Matching(), policies[0].replace(target=target), NEW, HORIZON
        ).reward.sum()

    returns = jax.vmap(jax.vmap(earned, (None, 0)), (0, None))(jnp.arange(6.0), seed_keys(KEY, 50))
    np.testing.assert_allclose(returns.mean(1), np.arange(6), atol=0.2)
    assert policies[0].target == 5


def test_with_moves_it_learns_to_stay_from_the_first_step_on():
    # The features say nothing, and the action before an episode is known only through its moves.
    before = np.random.default_rng(0).integers(2, size=400)
    action, zeros = np.repeat(before[:, None], HORIZON, 1), np.zeros((400, HORIZON, 1), np.float32)
    table = moves.table(np.zeros((2, 2), bool), np.ones(2, bool))
    data = Demonstrations.of(zeros, action, zeros[..., 0], 2).replace(moves=table, before=before)
    policy, metrics = jax.jit(METHOD.replace(layers=1, epochs=3).fit)(KEY, data)
    assert metrics["valid_loss"][-1] < 0.1 * np.log(2) / HORIZON

    def first(latest):
        seen = Observation(jnp.zeros(1), jnp.zeros(2), latest, jnp.bool_(True), jnp.float32(0))
        return policy.step(KEY, policy.start(KEY, NEW, seen), seen)[1].logits.argmax()

    assert jax.jit(jax.vmap(first))(jnp.arange(2)).tolist() == [0, 1]


def test_rollouts_vmap_over_transformers_of_different_rewards(policies):
    made = jax.vmap(lambda policy: rollout(KEY, Matching(), policy, NEW, HORIZON))(stack(policies))
    assert made.reward.sum(1).tolist() == [5, 0]


def test_fit_many_equals_the_pure_fit(data):
    brief = METHOD.replace(epochs=1, batch=256)
    keys = seed_keys(KEY, 2)
    (_, together), _ = brief.fit_many(keys, data, None, "ab")
    alone, _ = jax.jit(brief.fit)(keys[1], data[1])
    episode = data[1].features[0], returns_to_go(data[1].reward[0]), data[1].action[0]
    chex.assert_trees_all_close(together.logits(*episode), alone.logits(*episode), atol=1e-3)


def test_a_replay_spends_the_request_and_equals_the_uncached_logits(policies):
    policy, rewards = policies[0].replace(target=15.0), jnp.arange(1.0, 6)
    features, actions = jnp.array([[0.0], [1], [1], [0], [1]]), jnp.array([1, 1, 0, 0, 1])
    earlier = jnp.append(1, actions[:-1]), jnp.zeros(5, bool), jnp.append(0, rewards[:-1])
    target, decisions = replay(
        KEY, policy, NEW, Observation(features, jnp.zeros((5, 2)), *earlier), jnp.zeros(5, int)
    )
    np.testing.assert_array_equal(target.memory, [15, 14, 12, 9, 5])
    uncached = policy.logits(features, returns_to_go(rewards), actions)
    np.testing.assert_allclose(decisions.preferences, uncached, atol=1e-4)
    assert (target.actions == uncached.argmax(-1)[:, None]).all()


def test_it_reads_the_past_but_not_its_own_action_or_the_future(policies):
    features, returns, actions = jnp.zeros((5, 1)), jnp.full(5, 2.0), jnp.zeros(5, int)
    before = policies[0].logits(features, returns, actions)
    after = policies[0].logits(features.at[3].set(1), returns.at[3].set(0), actions.at[2].set(1))
    np.testing.assert_array_equal(before[:3], after[:3])
    assert (before[3:] != after[3:]).all()
