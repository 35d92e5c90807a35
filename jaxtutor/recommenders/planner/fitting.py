"""Fits an ensemble of `Growth` models, each to its own resample of the training students."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxtutor.base import Array, Curriculum, Interactions, Metrics, PyTree, rate, size, take
from jaxtutor.errors import FitError
from jaxtutor.learning.learners import AdamW, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.learning.sweep import devices, seed_keys, sweep
from jaxtutor.recommenders.base import Logs, Problem
from jaxtutor.tracers.base import log_loss
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.growth import Growth


class Fitting(struct.PyTreeNode):
    """The ensemble's settings."""

    SIZES = {"quick": ("updates=150", "batch=16")}

    members: int = size(4)
    width: int = size(16)
    links: int = size(4)  # the most prerequisites of a concept that it reads: the most answered
    updates: int = size(400)
    batch: int = size(32)  # stretches of a log, as long as the histories that methods are shown
    rate_spread: float = rate(0.2, low=0.001)  # the prior deviation of a concept's log rate
    optimizer: AdamW = AdamW(learning_rate=0.03)

    def fit(self, key: Array, problem: Problem) -> tuple[PyTree, Metrics]:
        """The parameters, and the members' mean `loss` `[updates]`."""
        context, logs = jax.tree.map(jnp.asarray, (problem.context, problem.train))
        curriculum = context.curriculum
        strength = context.prerequisites.T * (1 + curriculum.concept_attempts)
        weights, needs = jax.lax.top_k(strength, min(self.links, curriculum.num_concepts))
        model = Growth(jnp.where(weights > 0, needs, -1), self.width)
        objective = _Likelihood(model, self, context.history)
        learner = Minimize(objective, self.optimizer, self.updates)
        stretches = -(-logs.lengths // context.history)

        def member(key: Array) -> tuple[PyTree, Array]:
            resample_key, fit_key = jax.random.split(key)
            odds = jnp.cumsum(jax.random.exponential(resample_key, stretches.shape) * stretches)
            state, metrics = fit(fit_key, learner, (curriculum, logs, odds), self.updates)
            return state.params, metrics["loss"]

        members, loss = jax.vmap(member)(jax.random.split(key, self.members))
        return {"members": members, "needs": model.needs}, {"loss": loss.mean(0)}

    def fit_on_devices(self, key: Array, problem: Problem, label: str | None = None) -> PyTree:
        """Like parameters, with the members spread over the devices. It runs on the host."""
        keys, single = seed_keys(key, self.members), self.replace(members=1)
        chunk = -(-self.members // len(devices()))
        params, curves = sweep(_fit, (keys,), single, problem, chunk_size=chunk, label=label)
        if not np.isfinite(curves["loss"]).all():
            raise FitError(f"{label}: the loss is not finite. Lower its learning rate with --set.")
        return {"members": take(params["members"], np.s_[:, 0]), "needs": params["needs"][0]}

    def ensemble(self, params: PyTree, curriculum: Curriculum) -> Ensemble:
        return Ensemble(Growth(params["needs"], self.width), params["members"], curriculum)


def _fit(key: Array, fitting: Fitting, problem: Problem) -> tuple[PyTree, Metrics]:
    return fitting.fit(key, problem)


class _Likelihood(struct.PyTreeNode):
    """The loss of each answer given the earlier ones, with priors on what has few answers."""

    model: Growth
    settings: Fitting
    length: int = struct.field(pytree_node=False)

    def init(self, key: Array, data: tuple[Curriculum, Logs, Array]) -> PyTree:
        return self.model.init(key, data[0])

    def sample(self, key: Array, params: PyTree, data: tuple[Curriculum, Logs, Array]) -> PyTree:
        (curriculum, logs, odds), (who, where) = (
            data,
            jax.random.uniform(key, (2, self.settings.batch)),
        )
        student = jnp.searchsorted(odds, who * odds[-1]).clip(0, len(odds) - 1)
        stretch = (where * -(-logs.lengths[student] // self.length)).astype(int)
        return curriculum, logs.window(student, stretch * self.length, self.length)

    def loss(self, key: Array, params: PyTree, batch: tuple[Curriculum, Interactions]) -> Array:
        (curriculum, rows), model = batch, self.model

        def step(state: PyTree, answer: Interactions) -> tuple[PyTree, Array]:
            logit = model.predict(params, curriculum, state, take(answer, None))[0]
            return model.observe(params, curriculum, state, answer), logit

        # Padding comes last, so it can pass through the state unmasked.
        trace = jax.vmap(lambda row: jax.lax.scan(step, model.start(params, curriculum), row)[1])
        logits = trace(rows.replace(memo=model.about(params, rows)))
        # Each answer bears its share of its exercise's prior, so absent rows get no gradient.
        squares = params["exercise"][rows.exercise, 0] ** 2 / curriculum.attempts[
            rows.exercise
        ].clip(1)
        rates = jnp.sum((params["concept"][:, 1] / self.settings.rate_spread) ** 2)
        law = sum(jnp.sum(params[name] ** 2) for name in ("hidden", "output"))
        prior = squares.mean(where=rows.mask) + (rates + 4 * law) / curriculum.attempts.sum()
        return log_loss(logits, rows) + prior / 2
