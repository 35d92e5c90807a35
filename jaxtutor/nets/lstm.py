"""An LSTM whose input projection is already applied, with a hand-written gradient.

Automatic differentiation would add to the recurrent weights' gradient at every step and save each
gate. Here that gradient is one product after the backward scan, and the gates are recomputed.
One `[T, N, 4H]` buffer holds in turn the inputs, the gates' arguments and their gradients.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array
from jaxtutor.nets.blocks import sigmoid

State = tuple[Array, Array]  # hidden, cell


def lstm_step(weights: Array, state: State, inputs: Array) -> State:
    """One step. `weights` is `[H, 4H]`, the state two `[..., H]` and `inputs` `[..., 4H]`."""
    return _advance(inputs + state[0] @ weights, state[1])


@jax.custom_vjp
def lstm_before(weights: Array, inputs: Array, keep: Array) -> Array:
    """The hidden vector before each step's input, `[T, N, H]`.

    `inputs` is `[T, N, 4H]`. `keep` is `[T, N, 1]`: 0 resets the state before that step, else 1.
    """
    return _forward(weights, inputs, keep)[0]


def _gates(z: Array) -> tuple[Array, Array, Array, Array]:
    write, retain, candidate, show = jnp.split(z, 4, axis=-1)
    return sigmoid(write), sigmoid(retain), jnp.tanh(candidate), sigmoid(show)


def _advance(z: Array, cell: Array) -> State:
    write, retain, candidate, show = _gates(z)
    cell = retain * cell + write * candidate
    return show * jnp.tanh(cell), cell


def _forward(weights: Array, inputs: Array, keep: Array) -> tuple[Array, tuple[Array, ...]]:
    def step(carry: tuple[State, Array], t: Array) -> tuple[tuple[State, Array], State]:
        state, zs = carry
        hidden, cell = state[0] * keep[t], state[1] * keep[t]
        zs = jax.lax.dynamic_update_index_in_dim(zs, zs[t] + hidden @ weights, t, 0)
        return (_advance(zs[t], cell), zs), (hidden, cell)

    zeros, keep = jnp.zeros((inputs.shape[1], weights.shape[0]), inputs.dtype), jnp.asarray(keep)
    (_, zs), (hidden, cell) = jax.lax.scan(step, ((zeros, zeros), inputs), jnp.arange(len(inputs)))
    return hidden, (weights, keep, hidden, cell, zs)


def _backward(saved: tuple[Array, ...], d_outputs: Array) -> tuple[Array, Array, None]:
    weights, keep, hiddens, cells, zs = saved
    transposed = weights.T

    def step(carry: tuple[State, Array], t: Array) -> tuple[tuple[State, Array], None]:
        d_state, zs = carry
        d_z, d_cell = jax.vjp(_advance, zs[t], cells[t])[1](d_state)
        # Without this, a later read of `zs[t]` would make XLA copy the whole buffer.
        d_z, d_cell, zs = jax.lax.optimization_barrier((d_z, d_cell, zs))
        d_state = (d_z @ transposed + d_outputs[t]) * keep[t], d_cell * keep[t]
        return (d_state, jax.lax.dynamic_update_index_in_dim(zs, d_z, t, 0)), None

    zeros = jnp.zeros_like(d_outputs[0])
    (_, d_zs), _ = jax.lax.scan(step, ((zeros, zeros), zs), jnp.arange(len(zs)), reverse=True)
    return jax.lax.collapse(hiddens, 0, 2).T @ jax.lax.collapse(d_zs, 0, 2), d_zs, None


lstm_before.defvjp(_forward, _backward)
