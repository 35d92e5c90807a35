"""The base of the rankers that read one shared tracer."""

from jaxtutor.base import choice
from jaxtutor.recommenders.base import Ranker
from jaxtutor.tracers.registry import TRACERS


class OverTracer(Ranker):
    tracer: str = choice(*TRACERS)

    @property
    def NEEDS(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.tracer,)
