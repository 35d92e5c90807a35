import itertools

import jax
import numpy as np
import pytest
from scipy import integrate, special, stats

from jaxtutor.kernels import concept_kernel as kernel
from jaxtutor.kernels import coverage, probes

RNG = np.random.default_rng(0)
Z, L = RNG.normal(size=(5, 3)), RNG.normal(size=(3, 3)) / 2
strengths = jax.jit(kernel.strengths)


@pytest.mark.parametrize("sign", [-1.0, 1.0])
def test_strengths_follow_equation_1(sign):
    apart = Z[:, None] - Z
    expected = special.expit(sign * np.einsum("ijd,de,ije->ij", apart, L.T @ L, apart) + 0.1)
    found = strengths(Z, L, 0.1, sign)
    np.testing.assert_allclose(found, expected * (1 - np.eye(5)), atol=1e-5)
    np.testing.assert_array_equal(found, found.T)
    nearer = np.vstack([Z[:1], (Z[0] + Z[1]) / 2, Z[2:]])
    assert np.sign(strengths(nearer, L, 0.1, sign)[0, 1] - found[0, 1]) == -sign


def test_the_penalty_is_the_nuclear_and_frobenius_norms():
    strength = np.asarray(strengths(Z, L, 0.1, -1.0))
    expected = (
        2 * np.linalg.norm(strength, "nuc") / 5 + 3 * np.linalg.norm(strength - 0.2) ** 2 / 25
    )
    assert jax.jit(kernel.penalty)(strength, np.full((5, 5), 0.2), 2, 3) == pytest.approx(
        expected, 1e-5
    )


def test_entropies():
    strength, concepts = 0.5 * (1 - np.eye(3)), np.array([[1, -1, -1], [0, 2, -1], [0, 1, 2]])
    np.testing.assert_allclose(
        jax.jit(kernel.subgraph_entropy)(strength, concepts) / np.log(2), [0, 1, 3], 1e-5
    )
    assert jax.jit(kernel.mean_entropy)(strength) == pytest.approx(np.log(2))
    strength[0, 1] = strength[1, 0] = 1
    between = jax.jit(kernel.entropy_between)(strength, concepts, np.array([1, -1]))
    np.testing.assert_allclose(between / np.log(2), [0, 0.5, 0.5], atol=1e-5)


def test_smoothing_and_covers_reach_only_along_strong_edges():
    strength = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0.0]])
    assert kernel.smooth(strength, np.array([[4.0], [0], [0]])).ravel().tolist() == [0, 2, 0]
    assert jax.jit(kernel.soft_covers)(strength, np.array([[0, -1]])).tolist() == [[1, 0.5, 0]]


def test_expected_marginal_coverage_is_the_mean_over_all_lists():
    covers, expected = RNG.random((4, 3)), np.zeros(3)
    for others in map(np.array, itertools.product([False, True], repeat=3)):
        expected += (
            np.where(others, 0.3, 0.7).prod() * covers[0] * np.prod(1 - covers[1:][others], 0)
        )
    np.testing.assert_allclose(
        jax.jit(coverage.expected_marginal_coverage)(covers, 0.3)[0], expected, 1e-5
    )


@pytest.mark.parametrize(
    ("mean", "count", "low", "high", "tolerance"),
    [(0.3, 4, 0, 1, 1e-3), (0.5, 5000, 0, 1, 1e-2), (0.3, 6, 0.5, 0.9, 0.03)],
)
def test_information_and_learning_match_integration_over_the_belief(
    mean, count, low, high, tolerance
):
    belief = stats.beta(mean * count, (1 - mean) * count)

    def expect(f):
        return integrate.quad(lambda s: f(s) * belief.pdf(s), 0, 1, points=[mean])[0]

    def chance(s):
        return low + s * (high - low)

    def entropy(p):
        return special.entr(p) + special.entr(1 - p)

    given = mean, 1.0 * count, 1.0 * low, 1.0 * high
    exact = entropy(chance(mean)) - expect(lambda s: entropy(chance(s)))
    assert jax.jit(probes.information)(*given) == pytest.approx(exact, tolerance)
    agreeing = expect(lambda s: s * chance(s)) / chance(mean)
    drop = (
        chance(mean) / (1 - chance(mean)) * (agreeing - mean) ** 2
    )  # the variance of the new mean
    assert probes.variance_drop(*given) == pytest.approx(drop, 1e-3)
    after, more = jax.jit(probes.learn)(*given[:2], False, *given[2:])
    assert after == pytest.approx(expect(lambda s: s * (1 - chance(s))) / (1 - chance(mean)), 1e-4)
    assert more == count + 1 if high - low == 1 else count < more < count + 1


def test_the_fixed_step_is_gradient_ascent_on_the_logit():
    after, _ = jax.jit(probes.learn)(0.3, 1.0, True, 0.0, 1.0, 0.1)
    assert special.logit(float(after)) == pytest.approx(special.logit(0.3) + 0.1 * 0.7, 1e-5)


def test_agreement_runs_from_independent_answers_to_shared_luck():
    luck = RNG.random((2, 200_000))
    shares = [np.mean((luck[0] < 0.9) == (luck[other] < 0.6)) for other in (1, 0)]
    np.testing.assert_allclose(probes.agreement_range(0.9, 0.6), shares, atol=5e-3)
    assert jax.jit(probes.divergence)(0.3, 0.1) == pytest.approx(
        stats.entropy([0.3, 0.7], [0.1, 0.9]), 1e-5
    )
