import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.kernels.td import q_learning_target


def test_target_on_hand_cases():
    values = np.array([[1.0, 4.0], [1.0, 4.0], [-3.0, -2.0], [1.0, 4.0], [1.0, 4.0]])
    allowed = np.array([[1, 1], [1, 0], [1, 1], [1, 1], [0, 0]], bool)
    discount = np.array([0.5, 0.5, 0.5, 0.0, 0.5])
    found = jax.jit(q_learning_target)(np.ones(5), discount, values, allowed)
    np.testing.assert_allclose(found, [3, 1.5, 0, 1, 1])


def test_no_gradient_flows_through_the_target():
    assert not jax.jit(jax.grad(q_learning_target, 2))(1.0, 0.9, np.ones(3)).any()


def test_backups_reach_the_optimal_values():
    # Action 0 stays and action 1 swaps states. Leaving state 0 costs 1, and state 1 pays 2 a step.
    reward, following = np.array([[0.0, -1.0], [2.0, 0.0]]), np.array([[0, 1], [1, 0]])
    q = jax.lax.fori_loop(
        0, 50, lambda _, q: q_learning_target(reward, 0.5, q[following]), jnp.zeros((2, 2))
    )
    np.testing.assert_allclose(q, [[0.5, 1], [4, 0.5]], atol=1e-6)
