"""Searches on a graph of `C` nodes. `edges` is `[C, C]` bool, from row to column.

A set of nodes is `[C]` bool.
"""

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def shortest_paths(edges: Array) -> tuple[Array, Array]:
    """From each row to each column, the fewest edges and the first node on the way, both `[C, C]`.

    Where there is no path, the distance is infinite and the next node is the destination itself.
    This is Floyd and Warshall's search, so its cost does not depend on how long the paths are.
    """
    count = len(edges)
    chex.assert_shape(edges, (count, count))

    def through(node: Array, known: tuple[Array, Array]) -> tuple[Array, Array]:
        distance, hop = known
        other = distance[:, node, None] + distance[node]
        return jnp.minimum(distance, other), jnp.where(other < distance, hop[:, node, None], hop)

    direct = jnp.where(jnp.eye(count, dtype=bool), 0, jnp.where(edges, jnp.float32(1), jnp.inf))
    return jax.lax.fori_loop(0, count, through, (direct, jnp.tile(jnp.arange(count), (count, 1))))


def reachable(edges: Array) -> Array:
    """`[C, C]` bool: whether the row is the column or has a path to it."""
    return jnp.isfinite(shortest_paths(edges)[0])


def leading_to(edges: Array, nodes: Array) -> Array:
    """The set with an edge into the set `nodes`. For `[C, S]`, each column is a set."""
    return jnp.dot(edges.astype(float), nodes.astype(float)) > 0


def far_ends(edges: Array, ends: Array, passable: Array, limit: int) -> Array:
    """The set at which the longest paths into the set `ends` begin, of at most `limit` edges.

    A path holds only `passable` nodes before its end. With no such path, the answer is `ends`.
    """
    chex.assert_equal_shape([ends, passable])

    def back(walk: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        length, _, nodes = walk
        return length + 1, nodes, leading_to(edges, nodes) & passable

    start = (jnp.int32(0), ends, ends)
    return jax.lax.while_loop(lambda walk: (walk[0] <= limit) & walk[2].any(), back, start)[1]


def neighbour_mean(edges: Array, values: Array) -> Array:
    """For each row, the mean of `values` `[C]` over the nodes that it points to, or 0. `[C]`."""
    chex.assert_rank(values, 1)
    return jnp.dot(edges.astype(float), values) / jnp.maximum(edges.sum(1), 1)


def first_nonempty(nodes: Array, *fallbacks: Array) -> Array:
    """The first of these sets that holds a node, or else the last."""
    return jnp.where(nodes.any(), nodes, first_nonempty(*fallbacks)) if fallbacks else nodes
