import jax
import numpy as np
import pytest

from jaxtutor.nets.mlstm import mlstm

STEPS, PADDING = 9, 2
VISIBLE = np.tri(STEPS, dtype=bool) & (np.arange(STEPS) >= PADDING)
parallel = jax.jit(lambda inputs: mlstm(*inputs, VISIBLE))


def recurrent(inputs):
    """The cell as defined, in double precision and with no stabiliser."""
    memory, normaliser, outputs = np.zeros((3, 3)), np.zeros(3), np.zeros((STEPS, 3))
    for t in range(PADDING, STEPS):
        query, key, value, write, retain = (x[t] for x in inputs)
        i, f = np.exp(write), 1 / (1 + np.exp(-retain))
        memory, normaliser = f * memory + i * np.outer(value, key), f * normaliser + i * key
        outputs[t] = memory @ query / max(abs(normaliser @ query), 1)
    return outputs


def draw(seed):
    rng = np.random.default_rng(seed)
    return [*rng.normal(size=(3, STEPS, 3)), *rng.normal(size=(2, STEPS))]


@pytest.mark.parametrize("write_shift", [-3, 0, 3, 120])  # the last overflows single precision
def test_the_parallel_form_equals_the_recurrent_cell(write_shift):
    inputs = draw(0)
    inputs[3] += write_shift
    np.testing.assert_allclose(parallel(inputs), recurrent(inputs), rtol=1e-3, atol=1e-5)


def test_each_gradient_equals_the_recurrent_cells_finite_difference():
    inputs, directions = draw(1), draw(2)
    grads = jax.jit(jax.grad(lambda inputs: parallel(inputs).sum()))(inputs)
    for n, direction in enumerate(directions):
        moved = [x + 1e-7 * direction if i == n else x for i, x in enumerate(inputs)]
        expected = (recurrent(moved) - recurrent(inputs)).sum() / 1e-7
        assert np.vdot(grads[n], direction) == pytest.approx(expected, rel=1e-3)
