"""The settings of `experiments.recommend`."""

import dataclasses

from jaxtutor import settings
from jaxtutor.advice.advisor import MAX_TOP
from jaxtutor.errors import UserError
from jaxtutor.recommenders.base import Recommender
from jaxtutor.recommenders.registry import METHODS
from jaxtutor.studies.config import bounded
from jaxtutor.studies.methods.config import MethodStudy

DEFAULT = "planner"  # it has the highest true gain on generated students


@dataclasses.dataclass(frozen=True)
class Config(MethodStudy):
    dataset: tuple[str, ...] = ("demo_a",)
    methods: tuple[str, ...] = ()  # one at most
    top: int = bounded(5, 1, MAX_TOP)
    targets: tuple[str, ...] = ()  # concepts' ids or names
    model: str = ""  # a saved one to apply, with its own method and settings
    shown: int = bounded(200, 1, 10_000)  # the latest answers of a student that the method reads
    recommenders: dict[str, Recommender] = settings.registry(METHODS)

    def check(self) -> None:
        super().check()
        if len(self.methods_run) > 1 or self.seeds > 1:
            raise UserError("Recommendations come from one method and one seed. Name one.")

    @property
    def method(self) -> tuple[str, Recommender]:
        """The one to train, and its name."""
        return next(iter(self.methods_run.items()), (DEFAULT, self.recommenders[DEFAULT]))
