"""The settings of the validation, and the scenarios that they name."""

import dataclasses
from typing import ClassVar

from jaxtutor import settings
from jaxtutor.errors import UserError
from jaxtutor.learning.learners import AdamW
from jaxtutor.ope.dualdice import DualDICE
from jaxtutor.ope.fqe import FQE
from jaxtutor.ope.panel import Panel
from jaxtutor.studies.config import bounded
from jaxtutor.studies.screen.config import Estimating
from jaxtutor.toy import scenarios
from jaxtutor.toy.scenarios import Scenario

SCENARIOS = (
    "no_difference",
    "improvement",
    "collapsed_reward",
    "out_of_support",
    "partly_out_of_support",
    "identical_policies",
    "sign_flip",
)


@dataclasses.dataclass(frozen=True)
class Controls:
    """The repeated screens. Their Q is small, because it is fitted tens of thousands of times."""

    runs: int = bounded(100, 1, 100_000)
    episodes: int = bounded(1000, 50, 100_000)  # in each log
    effect: float = bounded(0.4, 0.01, 1.5)  # of `improvement`, in right answers
    power_effects: tuple[float, ...] = bounded(
        (0.1, 0.2, 0.3), 0.01, 1.5
    )  # more points on its curve
    supports: tuple[float, ...] = bounded((0.25, 0.6), 0, 2)  # milder forms of `out_of_support`
    fqe: FQE = FQE(width=16, batch=64, backups=30, updates=10, optimizer=AdamW(1e-2, 0.01))
    dualdice: DualDICE = DualDICE(width=16)


@dataclasses.dataclass(frozen=True)
class Config(Estimating):
    SIZES: ClassVar[dict[str, tuple[str, ...]]] = {
        "quick": (
            *Estimating.SIZES["quick"],
            "episodes=10000",
            "horizons=10",
            "controls.runs=10",
            "controls.power_effects=",
            "controls.supports=",
        ),
        "paper": (*Estimating.SIZES["paper"], "controls.runs=400"),
    }

    episodes: int = bounded(40_000, 50, 1_000_000)  # in the toy's log, at horizon 10
    horizons: tuple[int, ...] = bounded((10, 50), 2, 1000)
    scenarios: tuple[str, ...] = SCENARIOS
    controls: Controls = Controls()

    def check(self) -> None:
        super().check()
        if not (self.horizons and self.scenarios):
            raise UserError("horizons and scenarios each need at least one value.")
        for name in self.scenarios:
            if name not in SCENARIOS:
                raise UserError(
                    f"There is no scenario {name!r}. {settings.suggest(name, SCENARIOS)}"
                )
        if (self.dataset, self.seeds) != (Estimating.dataset, 1):
            raise UserError("validate draws its own logs, so it takes no dataset or seeds.")

    @property
    def controls_panel(self) -> Panel:
        return self.defined(self.controls.fqe, self.controls.dualdice)

    def built(self) -> dict[str, Scenario]:
        """The named scenarios, each followed by the other points on its curve."""
        effect, controls = self.controls.effect, self.controls
        every = {
            "no_difference": scenarios.improvement(0, 0),
            "improvement": scenarios.improvement(effect, effect),
            **{f"improvement_{x:g}": scenarios.improvement(x, x) for x in controls.power_effects},
            "collapsed_reward": scenarios.collapsed_reward(effect),
            "out_of_support": scenarios.out_of_support(),
            **{f"out_of_support_{x:g}": scenarios.out_of_support(x) for x in controls.supports},
            "partly_out_of_support": scenarios.out_of_support(0.01, share=0.35),
            "identical_policies": scenarios.identical_policies(),
            "sign_flip": scenarios.sign_flip(effect),
        }
        return {name: made for name, made in every.items() if name.startswith(self.scenarios)}
