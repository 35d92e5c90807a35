import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.kernels import moves
from jaxtutor.kernels.moves import Move

S, A, R, J = Move
table = jax.jit(moves.table)


def test_the_moves_of_a_small_graph():
    edges = np.zeros((4, 4), bool)
    edges[[0, 1], [1, 2]] = True  # 0 -> 1 -> 2, and 3 alone
    expected = [[S, A, J, J], [R, S, A, J], [A, R, S, A], [A, J, J, S], [A, J, J, A]]
    np.testing.assert_array_equal(table(edges, np.ones(4, bool)), expected)
    assert table(edges, np.arange(4) != 2)[1].tolist() == [R, S, J, A]


@given(st.integers(0, 1000))
def test_every_usable_concept_can_be_reached_from_every_other(seed):
    rng = np.random.default_rng(seed)
    edges, usable = np.triu(rng.random((7, 7)) < 0.25, 1), np.arange(7) < rng.integers(2, 8)
    steps = np.asarray(table(edges, usable))[:-1][usable][:, usable]
    assert nx.is_strongly_connected(nx.DiGraph(steps != J))


def test_a_move_has_its_own_probability_however_many_concepts_share_it():
    row, first = jnp.array([S, A, A, A, J]), jnp.log(jnp.array([0.2, 0.3, 9, 0.5]))
    found = moves.log_probs(first, jnp.log(jnp.array([7.0, 1, 3, 2, 5])), row)
    np.testing.assert_allclose(jnp.exp(found), [0.2, 0.05, 0.15, 0.1, 0.5], rtol=1e-5)
    assert moves.choose(found, row) == 2  # a flat choice would jump, or else stay
    assert np.isfinite(jax.grad(lambda x: moves.log_probs(x, jnp.zeros(5), row)[1])(first)).all()
