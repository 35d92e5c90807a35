import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

from jaxtutor.kernels import triples


def test_rotation_is_complex_multiplication():
    real, imaginary, angles = np.random.default_rng(0).normal(size=(3, 5, 4))
    turned = (real + 1j * imaginary) * np.exp(1j * angles)
    found = jax.jit(triples.rotate)(np.hstack([real, imaginary]), angles)
    np.testing.assert_allclose(found, np.hstack([turned.real, turned.imag]), atol=1e-5)


def test_a_rotation_joins_any_two_entities_made_from_phases():
    phases = np.random.default_rng(0).normal(size=(2, 5, 4))
    heads, tails = np.asarray(jax.jit(triples.from_phases)(phases, 3.0))
    np.testing.assert_allclose(np.linalg.norm(heads, axis=-1), 3, 1e-5)
    turned = jax.jit(triples.rotate)(heads, phases[1] - phases[0])
    np.testing.assert_allclose(turned, tails, atol=1e-5)


@pytest.mark.parametrize(("move", "width"), [(triples.translate, 6), (triples.rotate, 3)])
@hypothesis.given(seed=st.integers(0, 2**16))
def test_scores_match_brute_force_from_either_end(move, width, seed):
    rng, move = np.random.default_rng(seed), jax.jit(move)
    heads, tails, link = rng.normal(size=(4, 6)), rng.normal(size=(5, 6)), rng.normal(size=width)
    ahead, back = np.asarray(move(heads, link)), move(tails, -link)
    expected = 3 - np.linalg.norm(ahead[:, None] - tails, axis=-1)
    for found, wanted in [
        (jax.jit(triples.score)(ahead[:, None], tails, 3.0), expected),
        (jax.jit(triples.pairwise_scores)(ahead, tails, 3.0), expected),
        (jax.jit(triples.pairwise_scores)(back, heads, 3.0), expected.T),
        (jax.jit(triples.mean_scores)(ahead, tails, 3.0), expected.mean(0)),
    ]:
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_a_perfect_triple_has_a_finite_gradient():
    def total(x):
        return triples.score(x, x, 1.0).sum() + triples.pairwise_scores(x, x, 1.0).sum()

    assert np.isfinite(jax.jit(jax.grad(total))(np.eye(3))).all()


@pytest.mark.parametrize(
    ("temperature", "valid", "weights"),
    [
        (0.0, [True, True, False], [1 / 2, 1 / 2, 0]),
        (1.0, [True, True, False], [1 / 4, 3 / 4, 0]),
        (2.0, [True, True, False], [1 / 10, 9 / 10, 0]),
        (1.0, [False, False, False], [0, 0, 0]),
    ],
)
def test_loss_weighs_hard_negatives_and_holds_the_weights_constant(temperature, valid, weights):
    odds = np.array([1.0, 3.0, 9.0])
    both = jax.jit(jax.value_and_grad(triples.negative_sampling_loss, 1))
    loss, gradient = both(np.log(4.0), np.log(odds), temperature, np.array(valid))
    assert loss == pytest.approx(-np.log(0.8) + np.dot(weights, np.log(1 + odds)), abs=1e-6)
    np.testing.assert_allclose(gradient, weights * odds / (1 + odds), atol=1e-6)
