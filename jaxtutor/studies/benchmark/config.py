"""The benchmark's settings."""

import dataclasses
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.benchmark import conditions
from jaxtutor.benchmark.cases import Cut
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import OBSERVER, Recommender
from jaxtutor.recommenders.oracle import Oracle
from jaxtutor.recommenders.registry import METHODS, REFERENCES
from jaxtutor.simulator.classroom import Rules
from jaxtutor.studies.config import bounded
from jaxtutor.studies.methods.config import Comparison
from jaxtutor.tracers.registry import TRACERS


@dataclasses.dataclass(frozen=True)
class Evaluator:
    """The simulator that answers and is scored."""

    model: str = dataclasses.field(default="dkt", metadata={"choices": tuple(TRACERS)})
    members: int = bounded(3, 1, 100)
    seed: int = bounded(0, 0, 2**31 - 1)  # its weights differ from every method's, whatever this is


TRUTH = Evaluator("truth", members=1)  # the generated students themselves
ORACLE = "oracle"


@dataclasses.dataclass(frozen=True)
class Config(Comparison):
    REFERENCES: ClassVar[tuple[str, ...]] = tuple(REFERENCES)
    ALWAYS_SHARED: ClassVar[tuple[str, ...]] = (OBSERVER,)
    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {
        "quick": ("evaluator.members=1", "draws=4", "cut.shown=50"),
        "paper": ("search_minutes=1440",),
    }
    DEFINITIONS: ClassVar[dict[str, tuple[str, ...]]] = {
        "published": ("rules.response=thresholded", "rules.metric=count", "cut.max_answers=200")
    }

    conditions: tuple[str, ...] = (conditions.CLEAN,)
    weights: str = ""  # a file of concept weights, which adds the task `custom`
    draws: int = bounded(8, 1, 1000)  # episodes for each student and task
    cut: Cut = Cut()
    rules: Rules = Rules()
    evaluator: Evaluator = Evaluator()
    second_opinion: bool = True  # also score each method on the clean log with `second`
    second: Evaluator = Evaluator("dimkt", members=1)
    true_gain: bool = True  # on generated students, also score each method on their hidden state
    oracle: Oracle = Oracle()
    recommenders: dict[str, Recommender] = settings.registry(METHODS)

    def check(self) -> None:
        super().check()
        if self.second_opinion and self.second.model == self.evaluator.model:
            raise UserError(
                f"The second opinion must not be a {self.second.model} as the evaluator is. "
                "Set second.model to another tracer, or second_opinion=false."
            )
        for condition in self.conditions_run:
            conditions.parse(condition)

    def kind_of(self, name: str) -> str:
        return (self.methods_run | {ORACLE: self.oracle})[name].KIND

    def evaluators(self, condition: str, name: str, truth: bool) -> list[Evaluator]:
        """Who scores a method. A privileged one would only plan on the other simulators too."""
        if self.methods_run[name].KIND == "privileged":
            return [self.evaluator]
        twice = self.second_opinion and condition == conditions.CLEAN
        return [self.evaluator, *[self.second] * twice, *[TRUTH] * truth]

    @property
    def conditions_run(self) -> list[str]:
        return settings.expanded(map(str.lower, self.conditions or ("",)), conditions.PAPER)
