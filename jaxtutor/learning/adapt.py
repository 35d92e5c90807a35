"""The inner loop of meta-learning (Finn et al. 2017): a few gradient steps from a shared start."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from jaxtutor.base import Array, PyTree


def adapt(
    loss: Callable[[PyTree], Array],
    params: PyTree,
    steps: int,
    learning_rate: Array | float,
    decay: Array | float = 1.0,
    second_order: bool = False,
) -> tuple[PyTree, Array]:
    """`params` after `steps` of gradient descent on `loss`, and the loss before each, `[steps]`.

    Step `i` has the rate `learning_rate * decay**i`. To differentiate through the result gives
    MAML's gradient if `second_order`. Otherwise the inner gradients count as constants, so the
    start receives the gradient taken at the adapted parameters.
    """

    def step(params: PyTree, rate: Array) -> tuple[PyTree, Array]:
        found = jax.value_and_grad(loss)(params)
        value, grads = found if second_order else jax.lax.stop_gradient(found)
        return optax.apply_updates(params, jax.tree.map(lambda g: -rate * g, grads)), value

    return jax.lax.scan(step, params, learning_rate * decay ** jnp.arange(steps))
