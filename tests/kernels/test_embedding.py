import itertools

import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxtutor.kernels import embedding

NODES = 6
node2vec = jax.jit(embedding.node2vec, static_argnums=(1, 2))
nearest = jax.jit(embedding.nearest)
seeds = st.integers(0, 2**31)


def information_of_every_walk(edges, window):
    """Positive pointwise mutual information, from listing all walks of a stationary walker."""
    links = edges | edges.T
    degree, pairs = links.sum(1), np.zeros(edges.shape)
    for walk in itertools.product(range(NODES), repeat=window + 1):
        if all(links[step] for step in itertools.pairwise(walk)):
            chance = degree[walk[0]] / degree.sum() / degree[list(walk[:-1])].prod()
            np.add.at(pairs[walk[0]], list(walk[1:]), chance / window)
    apart = np.outer(pairs.sum(1), pairs.sum(0))
    return np.log(np.maximum(pairs / np.where(apart > 0, apart, 1), 1))


@given(seeds)
def test_vectors_factorise_what_walks_meet(seed):
    edges = np.triu(np.random.default_rng(seed).random((NODES, NODES)) < 0.3, 1)
    left, strength, _ = np.linalg.svd(information_of_every_walk(edges, 3))
    vectors = np.asarray(node2vec(edges, 99, 3))
    np.testing.assert_allclose(vectors @ vectors.T, left * strength @ left.T, atol=1e-4)


def test_few_dimensions_keep_the_strongest_structure():
    # Two triangles, joined by one edge.
    edges = np.kron(np.eye(2), np.tri(3, k=-1)) > 0
    edges[2, 3] = True
    near = nearest(node2vec(edges, 2, 3), np.ones(NODES, bool), 3)
    np.testing.assert_array_equal(near, np.kron(np.eye(2), np.ones((3, 3))))


@given(seeds, st.integers(1, NODES))
def test_nearest_matches_a_search(seed, count):
    rng = np.random.default_rng(seed)
    vectors, allowed = rng.normal(size=(NODES, 2)), rng.random(NODES) < 0.7
    for vector, row in zip(vectors, np.asarray(nearest(vectors, allowed, count)), strict=True):
        order = np.linalg.norm(vectors - vector, axis=1).argsort()
        assert set(np.flatnonzero(row)) == set(order[allowed[order]][:count])


def test_a_node_comes_first_among_its_equals():
    near = nearest(np.zeros((NODES, 2)), np.ones(NODES, bool), 1)
    np.testing.assert_array_equal(near, np.eye(NODES))


def test_smoothing_of_a_path_and_a_lone_node():
    edge = 6**-0.5
    expected = [[1 / 2, edge, 0, 0], [edge, 1 / 3, edge, 0], [0, edge, 1 / 2, 0], [0, 0, 0, 1]]
    found = jax.jit(embedding.smoothing)(np.diag([True, True, False], 1))
    np.testing.assert_allclose(found, expected, atol=1e-6)
