"""Learners: gradient descent, regression on frozen targets, and epochs with early stopping."""

from typing import Protocol, cast

import jax
import jax.numpy as jnp
import optax
from flax import struct

from jaxtutor.base import Array, Metrics, PyTree, rate, select
from jaxtutor.learning.loop import Objective, TrainState, fit


class AdamW(struct.PyTreeNode):
    """AdamW with a linear warm-up and a cosine decay, both as shares of the whole run."""

    learning_rate: float = rate(1e-3, high=1.0)
    weight_decay: float = rate(0.0)
    warmup: float = rate(0.05, high=0.99)
    final_share: float = rate(0.01, high=1.0)  # of the learning rate, at the last update

    def over(self, updates: int) -> optax.GradientTransformation:
        """The optimiser for a run of `updates` updates."""

        # Optax's schedules branch on their arguments, so those could not be vmapped.
        def schedule(count: Array) -> Array:
            progress = (count + 1) / updates
            decayed = jnp.clip((progress - self.warmup) / (1 - self.warmup), 0, 1)
            share = 1 - (1 - self.final_share) * (1 - jnp.cos(jnp.pi * decayed)) / 2
            return self.learning_rate * share * progress / jnp.maximum(progress, self.warmup)

        return optax.adamw(schedule, weight_decay=self.weight_decay)


class Minimize(struct.PyTreeNode):
    """One step is one update, of `updates` in all."""

    objective: Objective
    optimizer: AdamW
    updates: int = struct.field(pytree_node=False)

    def init(self, key: Array, data: PyTree) -> TrainState:
        params = self.objective.init(key, data)
        moments = self.optimizer.over(self.updates).init(params)
        return TrainState(params, moments, jnp.int32(0), jnp.bool_(False))

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        sample_key, loss_key = jax.random.split(key)
        return self.update(loss_key, state, self.objective.sample(sample_key, state.params, data))

    def update(self, key: Array, state: TrainState, batch: PyTree) -> tuple[TrainState, Metrics]:
        loss, grads = jax.value_and_grad(self.objective.loss, argnums=1)(key, state.params, batch)
        change, moments = self.optimizer.over(self.updates).update(grads, state.inner, state.params)
        params = optax.apply_updates(state.params, change)
        return state.replace(params=params, inner=moments, step=state.step + 1), {"loss": loss}


class Bootstrap(struct.PyTreeNode):
    """One step is one backup: `sample` labels a stack of minibatches, then each gets an update.

    The labels stay fixed through the backup, which does the job of a target network, and they
    come from one large forward pass.
    """

    minimize: Minimize

    def init(self, key: Array, data: PyTree) -> TrainState:
        return self.minimize.init(key, data)

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        sample_key, loss_key = jax.random.split(key)
        batches = self.minimize.objective.sample(sample_key, state.params, data)

        def update(state: TrainState, batch: PyTree) -> tuple[TrainState, Metrics]:
            return self.minimize.update(jax.random.fold_in(loss_key, state.step), state, batch)

        after, metrics = jax.lax.scan(update, state, batches)
        return after.replace(step=state.step + 1), jax.tree.map(jnp.mean, metrics)


class Validated(Objective, Protocol):
    def validate(self, params: PyTree, data: PyTree) -> Array:
        """The loss on data that `sample` never draws from."""


class Progress(struct.PyTreeNode):
    latest: TrainState
    best_loss: Array
    best_epoch: Array


class EarlyStopping(struct.PyTreeNode):
    """One step is one epoch of a `Validated` objective. `state.params` are the best so far."""

    minimize: Minimize
    epoch_updates: int = struct.field(pytree_node=False)
    patience: int = struct.field(pytree_node=False)

    def init(self, key: Array, data: PyTree) -> TrainState:
        state = self.minimize.init(key, data)
        return state.replace(inner=Progress(state, jnp.float32(jnp.inf), jnp.int32(0)))

    def step(self, key: Array, state: TrainState, data: PyTree) -> tuple[TrainState, Metrics]:
        progress, epoch = state.inner, state.step + 1
        latest, metrics = fit(key, self.minimize, data, self.epoch_updates, progress.latest)
        loss = cast(Validated, self.minimize.objective).validate(latest.params, data)
        params, best_loss, best_epoch = select(
            (loss < progress.best_loss) & ~state.done,
            (latest.params, loss, epoch),
            (state.params, progress.best_loss, progress.best_epoch),
        )
        done = epoch - best_epoch >= self.patience
        state = TrainState(params, Progress(latest, best_loss, best_epoch), epoch, done)
        return state, {"loss": metrics["loss"].mean(), "valid_loss": loss}
