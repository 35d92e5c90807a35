"""The ranking study's settings."""

import dataclasses
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.errors import UserError
from jaxtutor.kernels.ranking import MAIN_CUTOFF
from jaxtutor.ranking.protocol import Labels
from jaxtutor.recommenders.base import Ranker, Recommender
from jaxtutor.recommenders.registry import RANKERS, SIMPLE
from jaxtutor.report.rerank_plots import SUBJECT
from jaxtutor.studies.config import bounded
from jaxtutor.studies.methods.config import Comparison
from jaxtutor.studies.rerank.sweeps import SWEEPS


@dataclasses.dataclass(frozen=True)
class Config(Comparison):
    REFERENCES: ClassVar[tuple[str, ...]] = tuple(SIMPLE)
    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {
        "quick": ("labels.shown=50",),
        "paper": ("search_minutes=1440",),
    }
    DEFINITIONS: ClassVar[dict[str, tuple[str, ...]]] = {"published": ("labels.source=shown",)}

    seeds: int = bounded(5, 1, 1000)
    cutoffs: tuple[int, ...] = bounded((1, 3, 5, 10), 1, 200)
    labels: Labels = Labels()
    sweeps: tuple[str, ...] = ()
    recommenders: dict[str, Recommender] = settings.registry(RANKERS)

    def check(self) -> None:
        super().check()
        for name, method in self.own.items():
            if not isinstance(method, Ranker):
                raise UserError(f"{name} must be a Ranker to take part in the ranking study.")
        if max(self.cutoffs_run) > self.length:
            raise UserError(f"length ({self.length}) is below the cutoff {max(self.cutoffs_run)}.")
        for name in set(self.sweeps_run) - set(SWEEPS):
            raise UserError(f"There is no sweep {name!r}. {settings.suggest(name, SWEEPS)}")
        if self.sweeps and SUBJECT not in self.methods_run:
            raise UserError(f"The sweeps vary {SUBJECT}. Add it to --methods.")

    @property
    def cutoffs_run(self) -> tuple[int, ...]:
        return tuple(sorted({*self.cutoffs, MAIN_CUTOFF}))

    @property
    def sweeps_run(self) -> list[str]:
        return settings.expanded(map(str.lower, self.sweeps), SWEEPS)
