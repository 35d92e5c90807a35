"""The tracers that methods share, and the streams of random numbers."""

import enum
import zlib
from collections.abc import Sequence
from concurrent.futures import Future

import jax

from jaxtutor import sequences
from jaxtutor.base import Array, take
from jaxtutor.checkpoint import Arrays, Store, stage_name
from jaxtutor.data.dataset import Dataset
from jaxtutor.learning.sweep import watched
from jaxtutor.learning.workers import Submit
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.training import Answers, train_ensemble


class Purpose(enum.IntEnum):
    """Each use of randomness has its own stream, into which the seed is folded."""

    EVALUATOR = enum.auto()
    MODELS = enum.auto()
    FIT = enum.auto()
    TEACH = enum.auto()

    def key(self, seed: int = 0) -> Array:
        return jax.random.fold_in(jax.random.key(seed), 2000 + self)


class Models:
    """The shared models of one training log. Each is fitted once, when it is first asked for."""

    def __init__(
        self,
        dataset: Dataset,
        fold: int,
        store: Store,
        submit: Submit,
        label: str,
        test: bool = True,
    ) -> None:
        """Without a `test`, its students train too."""
        self.dataset, self.store, self.submit, self.label = dataset, store, submit, label
        self.split = dataset.split(fold) if test else dataset.split(fold).without_test()
        self.fold = fold if test else -fold  # in the names of stages
        self.curriculum = sequences.curriculum(dataset, self.split.train)
        self._jobs: dict[tuple[str, ...], Future[list[Arrays]]] = {}

    def stage(self, name: str, tracer: Trainable, key: tuple[Purpose, int], seed: int) -> str:
        return stage_name(name, self.dataset.fingerprint, self.fold, tracer, key, seed)

    def fit(
        self, name: str, tracer: Trainable, key: tuple[Purpose, int], seeds: Sequence[int]
    ) -> Future[list[Arrays]]:
        """For each seed, `params` and the `cost` of fitting them."""
        stages = tuple(self.stage(name, tracer, key, seed) for seed in seeds)

        def compute(missing: list[int]) -> list[Arrays]:
            role = "evaluator" if key[0] == Purpose.EVALUATOR else "shared"
            with watched() as watch:
                data, members = Answers.of(self.dataset, self.split), [seeds[i] for i in missing]
                label = f"{self.label}: {role} {name}"
                # Two names for one kind of model must not give the same weights.
                base = jax.random.fold_in(key[0].key(key[1]), zlib.crc32(name.encode()))
                fitted, _ = train_ensemble(base, tracer, data, members, label)
            cost = {"seconds": watch.seconds / len(missing), "peak_mb": watch.peak_mb}
            return [{"params": take(fitted.params, i), "cost": cost} for i in range(len(missing))]

        if stages not in self._jobs:
            self._jobs[stages] = self.submit(self.store.get_each, stages, compute)
        return self._jobs[stages]
