import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxtutor.kernels import ranking


def test_metrics_by_hand():
    hits, relevant = jnp.array([False, True, True]), 4
    assert ranking.precision(hits) == pytest.approx(2 / 3)
    assert ranking.recall(hits, relevant) == 0.5
    assert ranking.f1(hits, relevant) == pytest.approx(stats.hmean([2 / 3, 0.5]))
    assert ranking.ndcg(hits, relevant) == pytest.approx(
        (0.6309 + 0.5) / (1 + 0.6309 + 0.5), abs=1e-4
    )
    assert np.isnan(ranking.ndcg(hits & False, 0))


def test_ndcg_is_one_for_the_best_of_all_orders_alone():
    orders = np.array(sorted(set(itertools.permutations([1, 1, 0, 0, 0]))))
    values = jax.vmap(ranking.ndcg, (0, None))(orders[:, :3], 2)
    assert values[-1] == 1 and (values[:-1] < 1).all()


def test_a_list_expands_to_its_new_allowed_concepts():
    concepts, allowed = (
        jnp.array([[2, 3], [2, -1], [0, 1], [-1, -1]]),
        jnp.array([0, 1, 1, 1], bool),
    )
    assert ranking.first_concepts(concepts, allowed, 4).tolist() == [2, 3, 1, -1]


def test_standardising_ignores_padding_and_gives_a_constant_signal_zeros():
    signal, valid = jnp.array([1, 5, jnp.inf, 2.0]), jnp.array([1, 1, 0, 1], bool)
    np.testing.assert_allclose(
        ranking.standardise(signal, valid)[valid], stats.zscore([1, 5, 2]), 1e-5
    )
    for constant in (0.0, 0.1, 731.7):
        flat = jnp.full(4, constant)
        assert not ranking.standardise(flat, valid).any()
        assert not jax.grad(lambda x: ranking.standardise(x, valid)[0])(flat).any()


def test_the_listwise_loss_is_cross_entropy_against_normalised_labels():
    scores, valid = jnp.log(jnp.array([1, 2, 5, 99.0])), jnp.array([1, 1, 1, 0], bool)
    loss = ranking.listwise_loss(scores, jnp.array([1, 0, 1, 1], bool), valid)
    assert loss == pytest.approx(-np.log([1 / 8, 5 / 8]).mean(), 1e-5)
    assert ranking.listwise_loss(scores, valid & False, valid) == 0


pick = jax.jit(ranking.pick_varied, static_argnums=4)


@given(st.integers(0, 999), st.sampled_from([0.0, 0.7, 9.0]))
def test_varied_picks_match_a_plain_greedy_loop(seed, bonus):
    rng = np.random.default_rng(seed)
    scores, valid = rng.normal(size=7), rng.random(7) < 0.7
    concepts = np.stack([rng.integers(3, size=7), rng.choice([-1, 3, 4], 7)], 1)
    sets, left, covered, expected = (
        [set(row) - {-1} for row in concepts],
        set(np.flatnonzero(valid)),
        set(),
        [],
    )
    while left:
        expected.append(
            max(left, key=lambda i: scores[i] + bonus * len(sets[i] - covered) / len(sets[i]))
        )
        left.remove(expected[-1])
        covered |= sets[expected[-1]]
    places, values = pick(scores, concepts, valid, bonus, 8)
    assert places.tolist() == expected + [-1] * (8 - len(expected))
    assert (values[1:] <= values[:-1]).all()
