import hypothesis
import jax
import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csgraph

from jaxtutor.kernels import graphs

COUNT = 9
random_graphs = hypothesis.given(st.integers(0, 10_000), st.sampled_from([0.0, 0.1, 0.2, 0.5]))


@random_graphs
def test_distances_and_reach_match_scipy_and_each_hop_comes_one_closer(seed, density):
    edges = np.random.default_rng(seed).random((COUNT, COUNT)) < density
    distance, hop = jax.device_get(jax.jit(graphs.shortest_paths)(edges))
    expected = csgraph.shortest_path(edges, unweighted=True)
    np.testing.assert_array_equal(distance, expected)
    np.testing.assert_array_equal(jax.jit(graphs.reachable)(edges), np.isfinite(expected))
    for (start, end), length in np.ndenumerate(expected):
        node = hop[start, end]
        if 0 < length < np.inf:
            assert edges[start, node] and expected[node, end] == length - 1
        else:
            assert node == end


@random_graphs
def test_far_ends_begin_the_longest_of_all_paths(seed, density):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((COUNT, COUNT)) < 2 * density, 1)
    ends, passable = rng.random((2, COUNT)) < [[0.3], [0.8]]
    paths = [[end] for end in np.flatnonzero(ends)]
    for path in paths:
        paths.extend([node, *path] for node in np.flatnonzero(edges[:, path[0]] & passable))
    for limit in (0, 2, 30):
        within = [path for path in paths if len(path) <= limit + 1]
        longest = max(map(len, within), default=0)
        found = jax.jit(graphs.far_ends)(edges, ends, passable, limit)
        assert set(np.flatnonzero(found)) == {path[0] for path in within if len(path) == longest}


def test_neighbours_and_fallbacks_by_hand():
    edges = np.array([[0, 1, 1], [0, 0, 1], [0, 0, 0]], bool)
    assert graphs.neighbour_mean(edges, np.array([9.0, 1, 3])).tolist() == [2, 3, 0]
    assert graphs.leading_to(edges, np.array([False, True, False])).tolist() == [1, 0, 0]
    assert graphs.first_nonempty(edges[2], edges[1], edges[0]).tolist() == [0, 0, 1]
