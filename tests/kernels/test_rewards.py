import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtutor.kernels import rewards
from jaxtutor.kernels.returns import returns_to_go

BEFORE, AFTER = np.array([0.2, 0.8, 0.5, 0.9]), np.array([0.3, 0.85, 0.1, 0.9])
STEP = BEFORE, np.int32(1), AFTER, np.array([True, True, False, False])


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit])
@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        (rewards.imm, 0.8),
        (rewards.sib_mean, 0.5),
        (rewards.pf_diff, -0.3),
        (lambda *step: rewards.pf_diff(*step, p_star=0.85), -0.05),
        (rewards.pfl_gain, 0.075),
    ],
)
def test_exact_values(transform, reward, expected):
    assert transform(reward)(*STEP) == pytest.approx(expected, abs=1e-6)


def test_an_only_child_is_its_own_neighbourhood():
    assert rewards.sib_mean(*STEP[:3], np.arange(4) == 1) == pytest.approx(0.8)


def test_a_batch_is_refused_without_vmap():
    with pytest.raises(AssertionError):
        rewards.imm(*(np.stack([x, x]) for x in STEP))


def test_the_penalty_sweeps_over_lambda():
    swept = jax.vmap(rewards.mopo, (None, None, 0))(jnp.array(0.8), jnp.array(0.1), jnp.arange(3.0))
    np.testing.assert_allclose(swept, [0.8, 0.7, 0.6], rtol=1e-6)


def test_returns_to_go():
    np.testing.assert_array_equal(returns_to_go(np.arange(1.0, 6)), [15, 14, 12, 9, 5])
    np.testing.assert_array_equal(returns_to_go(np.eye(2)), [[1, 0], [1, 1]])
