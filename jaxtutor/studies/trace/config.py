"""The settings of `experiments.trace`."""

import dataclasses
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.errors import UserError
from jaxtutor.studies.config import Study, bounded
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.registry import TRACERS


@dataclasses.dataclass(frozen=True)
class Tracing(Study):
    """The settings of any study that fits a tracer ensemble."""

    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {"quick": ("members=4",)}

    members: int = bounded(5, 1, 100)


@dataclasses.dataclass(frozen=True)
class Config(Tracing):
    models: tuple[str, ...] = ("dkt",)  # or all
    students: tuple[str, ...] = ()  # whose mastery is listed: ids, `test`, or else a few examples
    tracers: dict[str, Trainable] = settings.registry(TRACERS)

    def check(self) -> None:
        super().check()
        for model in self.models_run or ("",):
            if model not in self.tracers:
                hint = settings.suggest(model, self.tracers)
                raise UserError(f"There is no model {model!r}. {hint}")

    @property
    def models_run(self) -> list[str]:
        named = [name if name in self.tracers else name.lower() for name in self.models]
        return settings.expanded(named, self.tracers)
