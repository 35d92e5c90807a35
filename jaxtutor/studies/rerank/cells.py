"""The ranking study's cell: a fitted method ranks the slates of one held-out part."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from jaxtutor.base import PyTree
from jaxtutor.checkpoint import Arrays, stage_name
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import seed_keys, student_chunk, sweep
from jaxtutor.ranking import protocol, scoring
from jaxtutor.recommenders.base import Context, Problem, Recommender
from jaxtutor.recommenders.item.livegraph import LiveGraph
from jaxtutor.studies.methods.cell import Cell
from jaxtutor.studies.methods.fit import Run
from jaxtutor.studies.methods.models import Models, Purpose
from jaxtutor.studies.rerank.config import Config


class Exam:
    """The training log, and the slates of one held-out `part`."""

    def __init__(self, models: Models, config: Config, text: np.ndarray | None, part: str) -> None:
        self.models, self.config, self.text, self.part = models, config, text, part
        self.dataset, split = models.dataset, models.split
        self.label = models.label + ("" if part == "test" else f", {part}")
        self.slates = protocol.slates(
            self.dataset, getattr(split, part), split.train, models.curriculum, config.labels
        )
        self.chunk = min(student_chunk() // 2, len(self.slates.student))

    @functools.cached_property
    def problem(self) -> Problem:
        return Problem.of(
            self.dataset, self.config.fold, self.config.length, self.config.labels.shown
        )

    def scores(self, run: Arrays) -> np.ndarray:
        """`[N, metrics, cutoffs]`, from a cell's lists."""
        inputs = run["exercises"], self.slates
        return sweep(
            scoring.score,
            inputs,
            self.models.curriculum,
            chunk_size=8 * self.chunk,
            cutoffs=self.config.cutoffs_run,
            source=self.config.labels.source,
        )


class Listing(Cell):
    """Its score is `scoring.rank`'s, over slates, and LiveGraph's learned `graph`."""

    def __init__(self, exam: Exam, name: str, runs: Sequence[Run], digest: str = "") -> None:
        self.exam, config = exam, exam.config
        slates = stage_name("slates", exam.part, config.labels)
        super().__init__(exam, name, runs, digest, (config.length, config.labels.shown), [slates])

    def score(
        self, which: int, seed: int, method: Recommender, params: PyTree, context: Context
    ) -> Callable[[], Arrays]:
        slates = self.exam.slates
        inputs = (
            seed_keys(Purpose.TEACH.key(seed), slates.student),
            slates.history,
            slates.candidates,
        )

        def work() -> Arrays:
            found = sweep(
                self.version(scoring.rank),
                inputs,
                method,
                params,
                context,
                chunk_size=self.exam.chunk,
            )
            if not found.pop("valid").all():
                raise UserError("It listed an exercise twice, or one that was no candidate.")
            return found | (
                {"graph": method.graph(params).strength} if isinstance(method, LiveGraph) else {}
            )

        return work
