"""Learners that gather their own data. `sample` returns fresh experience and its metrics."""

import jax
import jax.numpy as jnp
import optax
from flax import struct

from jaxtutor.base import Array, Metrics, PyTree, take
from jaxtutor.learning.learners import Minimize
from jaxtutor.learning.loop import TrainState


class OnPolicy(struct.PyTreeNode):
    """One step gathers a batch and makes `epochs` updates on it. More than one needs PPO's clip."""

    minimize: Minimize
    epochs: int = struct.field(pytree_node=False)

    def init(self, key: Array, data: PyTree) -> TrainState:
        return self.minimize.init(key, data)

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        sample_key, loss_key = jax.random.split(key)
        batch, gathered = self.minimize.objective.sample(sample_key, state.params, data)
        after, metrics = jax.lax.scan(
            lambda state, key: self.minimize.update(key, state, batch),
            state,
            jax.random.split(loss_key, self.epochs),
        )
        return after.replace(step=state.step + 1), jax.tree.map(jnp.mean, metrics) | gathered


class Replay(struct.PyTreeNode):
    """One step stores fresh rows `[R, ...]`, then makes `updates` updates on stored ones.

    `loss` is given `(rows, target)`, whose parameters follow the learned ones at the rate `tau`.
    """

    minimize: Minimize
    kept: int = struct.field(pytree_node=False)  # the latest steps whose rows are stored
    updates: int = struct.field(pytree_node=False)
    batch: int = struct.field(pytree_node=False)
    tau: float

    def init(self, key: Array, data: PyTree) -> TrainState:
        state = self.minimize.init(key, data)
        rows = jax.eval_shape(self.minimize.objective.sample, key, state.params, data)[0]
        buffer = jax.tree.map(lambda x: jnp.zeros((self.kept, *x.shape), x.dtype), rows)
        return state.replace(inner=(state.inner, state.params, buffer))

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        (moments, target, buffer), keys = state.inner, jax.random.split(key, 3)
        rows, gathered = self.minimize.objective.sample(keys[0], state.params, data)
        buffer = jax.tree.map(
            lambda old, new: old.at[state.step % self.kept].set(new), buffer, rows
        )
        count = len(jax.tree.leaves(rows)[0])
        filled = count * jnp.minimum(state.step + 1, self.kept)

        def update(carry: tuple[TrainState, PyTree], at: Array) -> tuple[PyTree, Metrics]:
            online, target = carry
            batch = take(buffer, jnp.divmod(at, count)), target
            online, metrics = self.minimize.update(
                jax.random.fold_in(keys[1], online.step), online, batch
            )
            return (online, optax.incremental_update(online.params, target, self.tau)), metrics

        draws = jax.random.randint(keys[2], (self.updates, self.batch), 0, filled)
        (after, target), metrics = jax.lax.scan(
            update, (state.replace(inner=moments), target), draws
        )
        after = after.replace(inner=(after.inner, target, buffer), step=state.step + 1)
        return after, jax.tree.map(jnp.mean, metrics) | gathered
