"""One data set made ready for the benchmark: its held-out cases, and its evaluators."""

import functools
from concurrent.futures import Future
from typing import NamedTuple

import jax
import numpy as np

from jaxtutor import cohorts, results
from jaxtutor.base import Pupils, PyTree, stack
from jaxtutor.benchmark import conditions
from jaxtutor.benchmark.cases import Cases
from jaxtutor.benchmark.teaching import Pupil
from jaxtutor.checkpoint import stage_name
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.readers.side_files import read_weights
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Problem
from jaxtutor.simulator.truth import Truth
from jaxtutor.stats.intervals import MIN_STUDENTS
from jaxtutor.studies import trace
from jaxtutor.studies.benchmark.config import TRUTH, Config, Evaluator
from jaxtutor.studies.methods.inputs import check_two_concepts
from jaxtutor.studies.methods.models import Models, Purpose
from jaxtutor.tracers.ensemble import Ensemble
from jaxtutor.tracers.reading import states_after


def check_usable(dataset: Dataset, config: Config) -> None:
    """Refuses a log that cannot bear the benchmark, before anything is trained."""
    check_two_concepts(dataset, config.fold)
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


def custom_weights(dataset: Dataset, config: Config) -> np.ndarray | None:
    """The user's weights `[C]`, if any. Some must be on concepts that training students met."""
    if not config.weights:
        return None
    weights = read_weights(config.weights, dataset, config.source)
    met = dataset.training_attempts(config.fold) > 0
    if len(unmet := dataset.concept_ids[(weights > 0) & ~met]):
        names = ", ".join(map(str, unmet[:10])) + ", ..." * (len(unmet) > 10)
        fact = f"{config.weights}: no training student of {dataset.label} met {names}"
        if not weights[met].any():
            raise UserError(f"{fact}, so no weight is left. Weigh other concepts.")
        results.say(f"{fact}. The task counts only the other concepts.")
    return weights


class Judge(NamedTuple):
    """An evaluation simulator, ready for some cases."""

    model: Pupils
    states: PyTree  # [N, ...] after each whole history


class Arena:
    """The clean log, the cases of one held-out `part` and the evaluators. No method gets them."""

    def __init__(
        self,
        clean: Models,
        config: Config,
        weights: np.ndarray | None,
        text: np.ndarray | None,
        part: str,
    ) -> None:
        self.clean, self.config, self.weights, self.part = clean, config, weights, part
        self.dataset, self.store, self.submit = clean.dataset, clean.store, clean.submit
        self.text = text
        self.cases = Cases.of(self.dataset, getattr(clean.split, part), config.cut)
        self.cohort = cohorts.behind(self.dataset) if config.true_gain else None
        self._judges: dict[Evaluator, Future[Judge]] = {}

    def stage(self, evaluator: Evaluator) -> str:
        """All that a score depends on, but for the method and what it is shown."""
        config, weights = self.config, None if self.weights is None else self.weights.tolist()
        protocol = config.fold, config.cut, config.rules, config.length, config.draws, weights
        tracer = config.models.get(evaluator.model)
        return stage_name(
            "arena", self.dataset.fingerprint, self.part, evaluator, tracer, *protocol
        )

    def judge(self, evaluator: Evaluator) -> Future[Judge]:
        if evaluator not in self._judges:
            job = self.submit(self._truth) if evaluator == TRUTH else self._tracers(evaluator)
            self._judges[evaluator] = job
        return self._judges[evaluator]

    def _tracers(self, evaluator: Evaluator) -> Future[Judge]:
        tracer, key = self.config.models[evaluator.model], (Purpose.EVALUATOR, evaluator.seed)
        members = [
            self.clean.fit(evaluator.model, tracer, key, [m]) for m in range(evaluator.members)
        ]

        def ready() -> Judge:
            params = stack([member.result()[0]["params"] for member in members])
            return self._after_histories(Ensemble(tracer, params, self.clean.curriculum))

        return self.submit(ready)

    def _truth(self) -> Judge:
        assert self.cohort
        students, ids = self.cohort.students(), self.dataset.student_ids[self.cases.student]
        minds = jax.vmap(students.enrol)(self.cohort.student_keys(ids))
        return self._after_histories(Truth(students, self.clean.curriculum), minds)

    def _after_histories(self, model: Pupils, first: PyTree = None) -> Judge:
        cases = self.cases
        return Judge(model, states_after(model, self.dataset, cases.student, cases.cut, first))


class View:
    """What methods see of an arena under one condition."""

    def __init__(self, arena: Arena, condition: str) -> None:
        self.arena, self.condition, config = arena, condition, arena.config
        self.text = arena.text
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
