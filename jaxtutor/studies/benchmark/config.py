"""The benchmark's settings, and the methods that they name."""

import dataclasses
import pkgutil
from collections.abc import Iterable
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.benchmark import conditions
from jaxtutor.benchmark.cases import Cut
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Recommender
from jaxtutor.recommenders.registry import METHODS, REFERENCES
from jaxtutor.simulator.classroom import Rules
from jaxtutor.studies.config import Study, bounded
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.registry import MODELS, TRACERS


@dataclasses.dataclass(frozen=True)
class Evaluator:
    """The simulator that answers and is scored."""

    model: str = dataclasses.field(default="dkt", metadata={"choices": tuple(TRACERS)})
    members: int = bounded(3, 1, 100)
    seed: int = bounded(0, 0, 2**31 - 1)  # its weights differ from every method's, whatever this is


@dataclasses.dataclass(frozen=True)
class Config(Study):
    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {
        "quick": ("evaluator.members=1", "draws=4", "cut.shown=50"),
        "paper": ("search_minutes=1440",),
    }
    DEFINITIONS: ClassVar[dict[str, tuple[str, ...]]] = {
        "published": ("rules.response=thresholded", "rules.metric=count", "cut.max_answers=200")
    }

    methods: tuple[str, ...] = ("all",)  # the controls and the look-ahead always run too
    conditions: tuple[str, ...] = (conditions.CLEAN,)
    weights: str = ""  # a file of concept weights, which adds the task `custom`
    length: int = bounded(10, 1, 200)  # exercises in a path
    draws: int = bounded(8, 1, 1000)  # episodes for each student and task
    cut: Cut = Cut()
    rules: Rules = Rules()
    evaluator: Evaluator = Evaluator()
    second_opinion: bool = True  # also score each method on the clean log with `second`
    second: Evaluator = Evaluator("dimkt", members=1)
    search: int = bounded(0, 0, 1000)  # trials for each method and data set
    search_minutes: float = bounded(30.0, 0)  # after which a method starts no further trial
    models: dict[str, Trainable] = settings.registry(MODELS)
    recommenders: dict[str, Recommender] = settings.registry(METHODS)
    own: dict[str, Recommender] = settings.registry({})  # yours, which always run

    def check(self) -> None:
        for name, method in self.own.items():
            if not isinstance(method, Recommender):
                raise UserError(f"{name} must be an instance of a Recommender or Ranker subclass.")
            if name in {*vars(self), *self.models, *self.recommenders} or "." in name:
                raise UserError(f"The name {name!r} is taken or holds a dot. Rename your method.")
        super().check()
        if self.second_opinion and self.second.model == self.evaluator.model:
            raise UserError(
                f"The second opinion must not be a {self.second.model} as the evaluator is. "
                "Set second.model to another tracer, or second_opinion=false."
            )
        for condition in self.conditions_run:
            conditions.parse(condition)
        for name, method in self.methods_run.items():
            for model in set(method.NEEDS) - set(self.models):
                hint = settings.suggest(model, self.models)
                raise UserError(f"{name} needs {model!r}, which is no shared model. {hint}")

    def evaluators(self, condition: str, name: str) -> list[Evaluator]:
        """Who scores a method. A privileged one would only plan on the second simulator too."""
        twice = condition == conditions.CLEAN and self.methods_run[name].KIND != "privileged"
        return [self.evaluator, self.second] if twice and self.second_opinion else [self.evaluator]

    @property
    def conditions_run(self) -> list[str]:
        named = [name.lower() for name in self.conditions or ("",)]
        return list(
            dict.fromkeys(c for n in named for c in (conditions.PAPER if n == "all" else [n]))
        )

    @property
    def methods_run(self) -> dict[str, Recommender]:
        """The references, the named methods, then the user's own."""
        names = list(REFERENCES)
        for name in map(str.lower, self.methods):
            group = [key for key, method in METHODS.items() if name in ("all", method.KIND)]
            if not group and name not in self.recommenders:
                hint = settings.suggest(name, self.recommenders)
                raise UserError(f"There is no method {name!r}. {hint}")
            names += group or [name]
        return {name: self.recommenders[name] for name in names} | self.own


def import_methods(paths: Iterable[str], preset: str) -> dict[str, Recommender]:
    """For each `module:Class`, an instance at the preset's sizes, under its name in lower case."""
    methods: dict[str, Recommender] = {}
    for path in dict.fromkeys(paths):
        try:
            kind = pkgutil.resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"The method {path!r} cannot be imported: {error}.") from None
        if not (isinstance(kind, type) and issubclass(kind, Recommender)):
            raise UserError(f"{path} must be a subclass of Recommender or Ranker.")
        if (name := kind.__name__.lower()) in methods:
            raise UserError(f"Two of your methods are called {name}. Rename one class.")
        methods[name] = settings.sized(kind(), preset)
    return methods
