import chex
import jax
import numpy as np
import pytest

from jaxtutor.base import Interactions, Observation
from jaxtutor.checkpoint import Store
from jaxtutor.learning.learners import AdamW
from jaxtutor.policies.cloning import Cloning
from jaxtutor.policies.decision_transformer import Demonstrations

KEY = jax.random.key(0)
METHOD = Cloning(width=16, batch=128, epochs=4, updates=100, optimizer=AdamW(1e-2))
COIN, STEP = np.array([[0, 0], [1, 1]]), np.array([[0, 1], [0, 1]])


def shown(coin):
    return np.float32(500 + 100 * coin[..., None])  # far from unit scale


@pytest.fixture(scope="module")
def data():
    """Action 2 pays and is taken 35% of the time. The usual one depends on a coin and the step."""
    rng = np.random.default_rng(0)
    coin = rng.integers(2, size=(4000, 2))
    action = np.where(rng.random(coin.shape) < 0.35, 2, coin ^ np.arange(2))
    return Demonstrations.of(shown(coin), action, np.float32(action == 2), 3)


@pytest.fixture(scope="module")
def plain(data):
    return jax.jit(METHOD.fit)(KEY, data)


def test_plain_cloning_recovers_the_behaviour_policy(plain):
    policy, metrics = plain
    expected = 0.65 * np.eye(3)[COIN ^ STEP] + [0, 0, 0.35]
    np.testing.assert_allclose(
        jax.nn.softmax(policy.scores(shown(COIN), STEP)), expected, atol=0.05
    )
    entropy = -0.65 * np.log(0.65) - 0.35 * np.log(0.35)
    assert metrics["loss"][-1] == pytest.approx(entropy, abs=0.02)


def test_cloning_the_top_tenth_takes_the_rare_action_that_pays(data):
    def scores(key):
        return METHOD.replace(top_share=0.1).fit(key, data)[0].scores(shown(COIN), STEP)

    assert (jax.jit(scores)(KEY).argmax(-1) == 2).all()


def test_a_saved_policy_counts_steps_and_acts_by_argmax(plain, data, tmp_path):
    Store(tmp_path).save("cloning", {"params": plain[0].params})
    policy = METHOD.policy(Store(tmp_path).load("cloning")["params"], data)
    seen = Observation(shown(np.array(1)), np.zeros(3), -1, False, 0.0)
    carry, step = policy.start(KEY, Interactions.none(), seen), jax.jit(policy.step)
    for expected in jax.jit(plain[0].scores)(shown(COIN[1]), STEP[1]):
        carry, decision = step(KEY, carry, seen)
        np.testing.assert_array_equal(np.exp(decision.logits), np.eye(3)[expected.argmax()])
        np.testing.assert_allclose(decision.preferences, expected, atol=1e-4)
        assert decision.memory == 0


def test_top_keeps_the_highest_returns_in_order_and_rescales():
    features, reward = np.float32(np.random.default_rng(0).normal(size=(2, 30, 4)))
    parts = features[..., None], np.arange(120).reshape(30, 4), reward
    data, rows = Demonstrations.of(*parts, 120), np.sort(np.argsort(reward.sum(1))[-3:])
    expected = Demonstrations.of(*(x[rows] for x in parts), 120)
    chex.assert_trees_all_close(data.top(0.1), expected)
    assert [len(data.top(share).action) for share in (0.001, 1)] == [2, 30]
    for share in (0, 10):
        with pytest.raises(ValueError, match="share"):
            data.top(share)
