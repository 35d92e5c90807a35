import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxtutor.kernels.coverage import coverage, marginal_coverage

marginal = jax.jit(marginal_coverage)


def test_only_a_concepts_sole_carrier_has_marginal_coverage():
    covers = np.float32([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]])
    np.testing.assert_array_equal(coverage(covers), [1, 1, 0])
    np.testing.assert_array_equal(marginal(covers), [[0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]])


@given(arrays(np.float32, (4, 3), elements=st.integers(0, 4).map(lambda n: n / 4)))
def test_marginal_coverage_is_what_leaving_an_item_out_loses(covers):
    lost = [np.prod(1 - np.delete(covers, i, 0), 0) - np.prod(1 - covers, 0) for i in range(4)]
    np.testing.assert_allclose(marginal(covers), lost, atol=1e-6)


def test_the_gradient_is_exact_where_coverage_is_certain():
    slope = jax.jit(jax.grad(lambda covers: marginal_coverage(covers)[0, 0]))
    np.testing.assert_allclose(slope(np.float32([[0.5], [1], [0.25]]))[:, 0], [0, -0.375, 0])
