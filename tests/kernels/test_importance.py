import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.kernels.importance import dice_ratios, effective_sample_size, importance_ratios
from jaxtutor.kernels.returns import discounted_return


def test_ratios_are_running_products_with_a_mean_of_one():
    ratios = importance_ratios(jnp.log(jnp.array([[1.0, 4.0], [3.0, 0.0]])), jnp.ones(2))
    np.testing.assert_allclose(ratios, [[0.5, 2], [1.5, 0]], rtol=1e-6)
    np.testing.assert_allclose(effective_sample_size(ratios, jnp.ones(2)), [1.6, 1], rtol=1e-6)


def test_huge_ratios_do_not_overflow_and_lost_episodes_give_zero():
    log_ratio = jnp.array([[500.0, 500, -jnp.inf], [500, 500, -jnp.inf], [900, 0, 0]])
    weight = jnp.array([1.0, 1, 0])
    ratios = importance_ratios(log_ratio, weight)
    np.testing.assert_array_equal(ratios, [[1, 1, 0], [1, 1, 0], [0, 0, 0]])
    np.testing.assert_array_equal(effective_sample_size(ratios, weight), [2, 2, 0])


@given(st.integers(0, 10_000))
def test_a_weight_counts_as_copies(seed):
    rng = np.random.default_rng(seed)
    log_ratio, weight = rng.normal(size=(4, 3)), rng.permutation([0, 1, 2, 3])
    weighted = importance_ratios(log_ratio, 1.0 * weight)
    copies = importance_ratios(log_ratio.repeat(weight, 0), np.ones(6))
    np.testing.assert_allclose(weighted.repeat(weight, 0), copies, rtol=1e-4)
    sizes = effective_sample_size(weighted, 1.0 * weight), effective_sample_size(copies, np.ones(6))
    np.testing.assert_allclose(*sizes, rtol=1e-4)


def test_dice_ratios_are_the_saddle_point_of_the_objective():
    rng, discount = np.random.default_rng(0), 0.9
    logged, chosen = rng.normal(size=(2, 3, 200, 4)) + np.reshape([0, 0.3], (2, 1, 1, 1))
    zeta = [np.ones(200)]
    for step in range(3):
        zeta.append(dice_ratios(logged[step], chosen[step], zeta[-1], np.ones(200))[0])
    zeta = np.array(zeta[1:]) * discount ** np.arange(3)[:, None]

    def objective(slopes, levels):
        nu, onward = (jnp.einsum("tnd,td->tn", x, slopes) + levels for x in (logged, chosen))
        residual = nu - discount * jnp.pad(onward[1:], [(0, 1), (0, 0)])
        return (residual * zeta - zeta**2 / 2).mean(1).sum() - onward[0].mean()

    for gradient in jax.grad(objective, (0, 1))(jnp.zeros((3, 4)), jnp.zeros((3, 1))):
        np.testing.assert_allclose(gradient, 0, atol=1e-5)


def test_dice_ratios_of_a_table_are_ratios_of_frequencies_and_a_missing_action_leaves_a_gap():
    action, policy = np.repeat([0, 1], [80, 20]), np.tile([0.5, 0.5, 0], (100, 1))
    inputs = np.ones(100), np.ones(100), 1e-5
    ratios, gap = dice_ratios(np.eye(3)[action], policy, *inputs)
    np.testing.assert_allclose(ratios, np.array([0.5 / 0.8, 0.5 / 0.2])[action], rtol=1e-3)
    assert np.abs(gap).max() < 1e-3
    assert dice_ratios(np.eye(3)[action], np.roll(policy, 1, 1), *inputs)[1][2] == pytest.approx(
        0.5
    )


def test_the_discounted_return_keeps_the_horizons_scale():
    assert discounted_return(jnp.ones(50), 0.9) == pytest.approx(50)
    assert discounted_return(jnp.array([3.0, 0]), 0.5) == pytest.approx(4)
