"""An LSTM whose input projection is already applied, with a hand-written gradient.

Automatic differentiation would add to the recurrent weights' gradient at every step and save each
gate. Here that gradient is one product after the backward scan, and the gates are recomputed.
"""

import jax
import jax.numpy as jnp

from jaxtutor.base import Array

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
    return _sigmoid(write), _sigmoid(retain), jnp.tanh(candidate), _sigmoid(show)


def _sigmoid(x: Array) -> Array:
    # XLA fuses tanh into one cheap polynomial; its logistic needs an exponential and a division.
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def _advance(z: Array, cell: Array) -> State:
    write, retain, candidate, show = _gates(z)
    cell = retain * cell + write * candidate
    return show * jnp.tanh(cell), cell


def _forward(weights: Array, inputs: Array, keep: Array) -> tuple[Array, tuple[Array, ...]]:
    def step(state: State, xs: tuple[Array, Array]) -> tuple[State, tuple[Array, Array, Array]]:
        x, kept = xs
        hidden, cell = state[0] * kept, state[1] * kept
        z = x + hidden @ weights
        return _advance(z, cell), (hidden, cell, z)

    zeros = jnp.zeros((inputs.shape[1], weights.shape[0]), inputs.dtype)
    _, (hidden, cell, z) = jax.lax.scan(step, (zeros, zeros), (inputs, keep))
    return hidden, (weights, keep, hidden, cell, z)


def _backward(saved: tuple[Array, ...], d_outputs: Array) -> tuple[Array, Array, None]:
    weights, keep, hiddens, cells, zs = saved
    transposed = weights.T

    def step(d_state: State, xs: tuple[Array, ...]) -> tuple[State, Array]:
        d_output, kept, cell, z = xs
        d_z, d_cell = jax.vjp(_advance, z, cell)[1](d_state)
        return ((d_z @ transposed + d_output) * kept, d_cell * kept), d_z

    zeros = jnp.zeros_like(d_outputs[0])
    _, d_zs = jax.lax.scan(step, (zeros, zeros), (d_outputs, keep, cells, zs), reverse=True)
    return jnp.einsum("tnh,tng->hg", hiddens, d_zs), d_zs, None


lstm_before.defvjp(_forward, _backward)
