import jax
import numpy as np
import pytest

from jaxtutor.learning.adapt import adapt


@pytest.mark.parametrize("second_order", [False, True])
def test_steps_and_meta_gradient_on_a_quadratic_are_exact(second_order):
    def query(start):
        end, losses = adapt(lambda x: (x - 1) ** 2, start, 3, 0.2, 0.5, second_order)
        return end**2, (end, losses)

    slope, (end, losses) = jax.device_get(jax.jit(jax.grad(query, has_aux=True))(3.0))
    left = np.cumprod([1, 0.6, 0.8, 0.9])  # each step scales the gap by 1 - 2 * rate
    np.testing.assert_allclose(losses, (2 * left[:3]) ** 2, rtol=1e-5)
    assert end == pytest.approx(1 + 2 * left[3])
    assert slope == pytest.approx(2 * end * (left[3] if second_order else 1), rel=1e-5)
