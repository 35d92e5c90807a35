"""The settings of any study of recommenders, and the methods that they name."""

import dataclasses
import pkgutil
from collections.abc import Iterable
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Recommender
from jaxtutor.studies.config import Study, bounded
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.registry import MODELS


@dataclasses.dataclass(frozen=True)
class MethodStudy(Study):
    REFERENCES: ClassVar[tuple[str, ...]] = ()  # the methods that always run
    ALWAYS_SHARED: ClassVar[tuple[str, ...]] = ()  # the models that every method is given

    methods: tuple[str, ...] = ("all",)
    length: int = bounded(10, 1, 200)  # exercises in a list or path
    encoder: str = ""  # the sentence encoder of concept names, for methods that read text
    text_vectors: str = ""  # or a file that holds a vector for each concept
    models: dict[str, Trainable] = settings.registry(MODELS)
    recommenders: dict[str, Recommender] = settings.registry({})
    own: dict[str, Recommender] = settings.registry({})  # yours, which always run

    def check(self) -> None:
        for name, method in self.own.items():
            if not isinstance(method, Recommender):
                raise UserError(f"{name} must be an instance of a Recommender or Ranker subclass.")
            if name in {*vars(self), *self.models, *self.recommenders} or "." in name:
                raise UserError(f"The name {name!r} is taken or holds a dot. Rename your method.")
        super().check()
        if self.encoder and self.text_vectors:
            raise UserError("Give --encoder or --text_vectors, not both.")
        for name, method in self.methods_run.items():
            for model in set(method.NEEDS) - set(self.models):
                hint = settings.suggest(model, self.models)
                raise UserError(f"{name} needs {model!r}, which is no shared model. {hint}")

    @property
    def methods_run(self) -> dict[str, Recommender]:
        """The references, the named methods, then the user's own."""
        names = list(self.REFERENCES)
        for name in map(str.lower, self.methods):
            group = [key for key, one in self.recommenders.items() if name in ("all", one.KIND)]
            if not group and name not in self.recommenders:
                hint = settings.suggest(name, self.recommenders)
                raise UserError(f"There is no method {name!r}. {hint}")
            names += group or [name]
        return {name: self.recommenders[name] for name in names} | self.own

    @property
    def seeds_run(self) -> range:
        return range(self.seed, self.seed + self.seeds)


@dataclasses.dataclass(frozen=True)
class Comparison(MethodStudy):
    """The settings of a study that can tune its methods before it compares them."""

    search: int = bounded(0, 0, 1000)  # trials for each method and data set
    search_minutes: float = bounded(30.0, 0)  # after which a method starts no further trial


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
