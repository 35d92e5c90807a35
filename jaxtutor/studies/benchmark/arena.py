"""One data set made ready for the benchmark: its held-out cases, and the models that are fitted."""

import enum
import functools
import zlib
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

import jax
import numpy as np

from jaxtutor import sequences
from jaxtutor.base import Array, PyTree, stack, take
from jaxtutor.benchmark import conditions
from jaxtutor.benchmark.cases import Cases
from jaxtutor.benchmark.teaching import Pupil
from jaxtutor.checkpoint import Arrays, Store, stage_name
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import watched
from jaxtutor.learning.workers import Submit
from jaxtutor.recommenders.base import Problem
from jaxtutor.studies import trace
from jaxtutor.studies.benchmark.config import Config, Evaluator
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.reading import states_after
from jaxtutor.tracers.training import Answers, train_ensemble

MIN_STUDENTS = 2  # for an interval


class Purpose(enum.IntEnum):
    """Each use of randomness has its own stream, into which the seed is folded."""

    EVALUATOR = enum.auto()
    MODELS = enum.auto()
    FIT = enum.auto()
    TEACH = enum.auto()

    def key(self, seed: int = 0) -> Array:
        return jax.random.fold_in(jax.random.key(seed), 2000 + self)


def check_usable(dataset: Dataset, config: Config) -> None:
    """Refuses a log that cannot bear the benchmark, before anything is trained."""
    if dataset.num_concepts < 2:
        raise UserError(f"{dataset.name} has one concept, so a method has nothing to choose.")
    trace.check_learnable(dataset, config.fold)
    for condition in config.conditions_run:
        if (seen := conditions.for_training(condition, dataset)) is not dataset:
            trace.check_learnable(seen, config.fold)
    for part in ("test", "valid") if config.search else ("test",):
        lengths = dataset.lengths[getattr(dataset.split(config.fold), part)]
        if np.sum(lengths >= config.cut.min_answers) < MIN_STUDENTS:
            raise UserError(
                f"{dataset.origin or dataset.name} has fewer than {MIN_STUDENTS} {part} students "
                f"with {config.cut.min_answers} answers. Lower that with --set cut.min_answers=N."
            )


class Models:
    """The shared models of one training log. Each is fitted once, when it is first asked for."""

    def __init__(
        self, dataset: Dataset, fold: int, store: Store, submit: Submit, label: str
    ) -> None:
        self.dataset, self.fold, self.store, self.label = dataset, fold, store, label
        self.split, self.submit = dataset.split(fold), submit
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


class Judge(NamedTuple):
    """An evaluation simulator, ready for some cases."""

    model: Ensemble
    states: PyTree  # [N, ...] after each whole history


class Arena:
    """The clean log, the cases of one held-out `part` and the evaluators. No method gets them."""

    def __init__(
        self, clean: Models, config: Config, weights: np.ndarray | None, part: str
    ) -> None:
        self.clean, self.config, self.weights, self.part = clean, config, weights, part
        self.dataset, self.store, self.submit = clean.dataset, clean.store, clean.submit
        self.cases = Cases.of(self.dataset, getattr(clean.split, part), config.cut)
        self._judges: dict[Evaluator, Future[Judge]] = {}

    def stage(self, evaluator: Evaluator) -> str:
        """All that a score depends on, but for the method and what it is shown."""
        config, weights = self.config, None if self.weights is None else self.weights.tolist()
        protocol = config.fold, config.cut, config.rules, config.length, config.draws, weights
        tracer = config.models[evaluator.model]
        return stage_name(
            "arena", self.dataset.fingerprint, self.part, evaluator, tracer, *protocol
        )

    def judge(self, evaluator: Evaluator) -> Future[Judge]:
        tracer, key = self.config.models[evaluator.model], (Purpose.EVALUATOR, evaluator.seed)

        def ready(members: list[Future[list[Arrays]]]) -> Judge:
            params = stack([member.result()[0]["params"] for member in members])
            model = Ensemble(tracer, params, self.clean.curriculum)
            return Judge(
                model, states_after(model, self.dataset, self.cases.student, self.cases.cut)
            )

        if evaluator not in self._judges:
            members = [
                self.clean.fit(evaluator.model, tracer, key, [m]) for m in range(evaluator.members)
            ]
            self._judges[evaluator] = self.submit(ready, members)
        return self._judges[evaluator]


class View:
    """What methods see of an arena under one condition."""

    def __init__(self, arena: Arena, condition: str) -> None:
        self.arena, self.condition, config = arena, condition, arena.config
        details = [
            word for word in (condition, arena.part) if word not in (conditions.CLEAN, "test")
        ]
        self.label = ", ".join([arena.dataset.label, *details])
        seen = conditions.for_training(condition, arena.dataset)
        self.models = arena.clean
        if seen is not arena.dataset:
            self.models = Models(seen, config.fold, arena.store, arena.submit, self.label)
        past = conditions.for_histories(condition, arena.cases.past(arena.dataset))
        self.histories = arena.cases.histories(past, config.cut.shown)

    def pupils(self, judge: Judge) -> Pupil:
        return Pupil(self.histories, judge.states, self.arena.cases.targets)

    @functools.cached_property
    def problem(self) -> Problem:
        """Without the shared models, which differ by seed."""
        config = self.arena.config
        problem = Problem.of(
            self.models.dataset, config.fold, config.length, config.cut.shown, self.arena.dataset
        )
        return problem.replace(
            context=problem.context.replace(rules=config.rules),
            target_share=config.cut.target_share,
            max_answers=config.cut.max_answers or problem.max_answers,
        )
