"""What `--search` may try. Sizes stay as they are, so that a trial costs what the method does.

Targets for the chance of success reach lower than UniER's, since here a mistake is a hit.
"""

from jaxtutor.studies.methods.search import Space
from jaxtutor.tracers.registry import TRACERS

_RATE = "optimizer.learning_rate"
_CHANCES, _RATES = (0.1, 0.2, 0.3, 0.4, 0.5), (2e-3, 5e-3, 1e-2, 2e-2)
_KG4EX: Space = {"rule.success_goal": _CHANCES, "rule.forgetting_goal": (0.3, 0.5, 0.7)}
_NR4DER: Space = {"filter.delta": _CHANCES, "filter.beta": (0.6, 1.0)}
_TRACERS: dict[str, Space] = {
    name: {
        f"{name}.training.{_RATE}": [
            tracer.training.optimizer.learning_rate * x for x in (0.5, 1, 2)
        ],
        f"{name}.training.optimizer.weight_decay": (0.01, 0.1, 0.3),
    }
    for name, tracer in TRACERS.items()
}
SPACES: dict[str, Space] = {
    **{f"wrong_{name}": space for name, space in _TRACERS.items()},
    **{f"{name}rec": space for name, space in _TRACERS.items()},
    "drer": {_RATE: _RATES, "objectives.success_goal": _CHANCES, "discount": (0.5, 0.9)},
    "mmer": {_RATE: _RATES, "inner_rate": (0.003, 0.01, 0.03)},
    "kcper": {"success": _CHANCES, "per_set": (3, 10, 150)},
    "muloer": {"failure": (0.5, 0.6, 0.8, 0.9), "smoothness": (0.3, 1, 3)},
    "ertga": {"weak": (0.4, 0.5, 0.6, 0.7), "crossover": (0.6, 0.9)},
    **dict.fromkeys(("kg4ex", "kg4ex_transe", "kg4ex_rotate"), _KG4EX),
    **dict.fromkeys(("nr4der", "nr4der_d"), _NR4DER),
    "livegraph": {_RATE: _RATES, "optimizer.weight_decay": (0.01, 0.1, 0.3)},
}
