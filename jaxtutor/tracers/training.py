"""Trains any tracer to predict the next answer, with early stopping on validation students."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct

from jaxtutor import sequences
from jaxtutor.base import Array, Curriculum, Interactions, Metrics, PyTree, Tracer, size, take
from jaxtutor.data.dataset import Dataset, Split
from jaxtutor.learning.learners import AdamW, EarlyStopping, Minimize
from jaxtutor.learning.loop import fit
from jaxtutor.learning.sweep import fit_many, seed_keys
from jaxtutor.tracers.ensemble import Ensemble, stepwise_logits


class Training(struct.PyTreeNode):
    """How a tracer is fitted."""

    epochs: int = size(15)
    patience: int = size(5)
    batch: int = size(32)  # rows of `length` answers
    length: int = size(100, low=2)
    epoch_answers: int = size(600_000, low=0)  # ends an epoch early on a huge log; 0 never does
    optimizer: AdamW = AdamW(learning_rate=8e-3, weight_decay=0.2)


class Answers(struct.PyTreeNode):
    """What a tracer learns from."""

    curriculum: Curriculum
    train: Interactions  # [A] one stream
    valid: Interactions  # [N, T] packed rows

    @classmethod
    def of(cls, dataset: Dataset, split: Split, max_valid: int = 200_000) -> "Answers":
        """Validates on a fixed sample of whole students once they pass `max_valid` answers."""
        valid = sequences.sample_students(split.valid, dataset.lengths[split.valid], max_valid, 0)
        return cls(
            sequences.curriculum(dataset),
            sequences.stream(dataset, split.train),
            sequences.gather(dataset, sequences.packed_positions(dataset, valid)),
        )


class NextAnswer(struct.PyTreeNode):
    """Cross-entropy on random stretches of the stream, so that no position is padding."""

    tracer: Tracer
    batch: int = struct.field(pytree_node=False)
    length: int = struct.field(pytree_node=False)

    def init(self, key: Array, data: Answers) -> PyTree:
        return self.tracer.init(key, data.curriculum)

    def sample(self, key: Array, params: PyTree, data: Answers) -> Interactions:
        total = len(data.train.mask)
        begin = jax.random.randint(key, (self.batch, 1), 0, total)
        return take(data.train, (begin + jnp.arange(self.length)) % total)

    def loss(self, key: Array, params: PyTree, batch: Interactions) -> Array:
        return _log_loss(self.tracer.logits(key, params, batch), batch)

    def validate(self, params: PyTree, data: Answers) -> Array:
        return _log_loss(stepwise_logits(params, self.tracer, data.valid), data.valid)


def train_tracer(
    key: Array, tracer: Tracer, data: Answers, training: Training = Training()
) -> tuple[PyTree, Metrics]:
    """The best parameters, and `loss` and `valid_loss` as `[epochs]`. Pure: jit it or vmap it."""
    state, metrics = fit(key, _learner(tracer, data, training), data, training.epochs)
    return state.params, metrics


def train_ensemble(
    key: Array,
    tracer: Tracer,
    data: Answers,
    training: Training = Training(),
    members: int = 5,
    stage: str | None = None,
) -> tuple[Ensemble, Metrics]:
    """`train_tracer` vmapped over members, with progress; a member that has stopped costs nothing.

    The metrics are `[members, epochs]`, and NaN after a member stops.
    """
    states, metrics = fit_many(
        seed_keys(key, members),
        _learner(tracer, data, training),
        data,
        training.epochs,
        stage=stage,
        names=[f"member seed {member}" for member in range(members)],
    )
    return Ensemble(tracer, states.params), metrics


def _learner(tracer: Tracer, data: Answers, training: Training) -> EarlyStopping:
    answers = min(len(data.train.mask), training.epoch_answers or np.inf)
    updates = int(np.ceil(answers / (training.batch * training.length)))
    objective = NextAnswer(tracer, training.batch, training.length)
    minimize = Minimize(objective, training.optimizer, updates * training.epochs)
    return EarlyStopping(minimize, updates, training.patience)


def _log_loss(logits: Array, answers: Interactions) -> Array:
    losses = optax.sigmoid_binary_cross_entropy(logits, answers.correct.astype(logits.dtype))
    return losses.mean(where=answers.mask)
