"""Random search for each method's settings, judged on validation students of the clean log.

The first trial is the settings as given, so the search never ends worse than it began. The
evaluator comes from the study's own settings, which no trial changes.
"""

import contextlib
import dataclasses
import zlib
from collections.abc import Mapping

import jax
import numpy as np

from jaxtutor import results, settings
from jaxtutor.checkpoint import Arrays
from jaxtutor.errors import UserError
from jaxtutor.studies.benchmark.arena import View
from jaxtutor.studies.benchmark.cells import Cell, Run, run_all
from jaxtutor.studies.benchmark.config import Config
from jaxtutor.studies.benchmark.spaces import space_of
from jaxtutor.studies.benchmark.tables import TASKS

TOGETHER = 4  # trials of one shape in a vmapped call, between looks at the time


@dataclasses.dataclass
class Trial:
    number: int
    changes: tuple[str, ...]  # as `--set` takes them
    config: Config
    value: float = np.nan  # the mean of TGA and GPP
    seconds: float = 0.0
    status: str = "out of time"

    def record(self, run: Arrays, given: Config) -> None:
        """Takes its score, and its time with that of any shared model that it changed."""
        gains = np.ma.masked_invalid([run["tasks"][task]["gain"] for task in TASKS])
        self.value = float(np.ma.filled(gains.mean(1).mean(), np.nan))
        changed = [name for name in run["models"] if self.config.models[name] != given.models[name]]
        own = run["cost"]["fit_s"] + run["cost"]["infer_s"]
        self.seconds = float(own + sum(run["models"][name]["seconds"] for name in changed))


def draw_trials(config: Config, name: str) -> list[Trial]:
    """Up to `config.search` distinct valid trials. Asking for more keeps the earlier ones."""
    rng = np.random.default_rng([config.seed, zlib.crc32(name.encode())])
    found: dict[tuple[str, ...], Config] = {(): config}
    space = space_of(name, config.methods_run[name])
    space = {
        key if key.split(".")[0] in config.models else f"{name}.{key}": space[key] for key in space
    }
    for _ in range(50 * config.search):
        if len(found) == config.search:
            break
        changes = tuple(f"{key}={rng.choice(values)}" for key, values in space.items())
        if changes in found:
            continue
        changed = settings.override(config, changes)
        with contextlib.suppress(UserError):  # such as 6 heads on a width of 64
            settings.check(changed)
            found[changes] = changed
    return [Trial(number, *item) for number, item in enumerate(found.items())]


def search(view: View, digests: Mapping[str, str]) -> tuple[dict[str, Config], results.Tables]:
    """The settings with which to run each method that has a space, and the table `search`.

    The time limit counts each trial's saved seconds, so a resumed search stops where it would have.
    """
    config = view.arena.config
    trials = {name: draw_trials(config, name) for name in config.methods_run}
    trials = {name: own for name, own in trials.items() if len(own) > 1}
    queues = {name: _batches(name, own) for name, own in trials.items()}

    def cell(name: str, batch: list[Trial]) -> Cell:
        runs = [Run.of(trial.config, name, config.seed) for trial in batch]
        return Cell(view, name, runs, [config.evaluator], digests.get(name, ""))

    while batches := {
        name: queue.pop(0)
        for name, queue in queues.items()
        if queue and sum(trial.seconds for trial in trials[name]) <= 60 * config.search_minutes
    }:
        outcomes = run_all([cell(*item) for item in batches.items()])
        for (name, batch), (outcome,) in zip(batches.items(), outcomes, strict=True):
            if not outcome.runs and batch[1:]:  # one may have diverged, so each is tried alone
                queues[name][:0] = [[trial] for trial in batch]
                continue
            for place, trial in enumerate(batch):
                trial.status = outcome.status
                if outcome.runs:
                    trial.record(outcome.runs[place], config)
    best = {
        name: max(own, key=lambda t: np.nan_to_num(t.value, nan=-np.inf))
        for name, own in trials.items()
    }
    rows = [
        {"method": name, "trial": t.number, "settings": " ".join(t.changes), "value": t.value}
        | {"seconds": t.seconds, "chosen": t is best[name], "status": t.status}
        for name, own in trials.items()
        for t in own
    ]
    table = {"search": results.tidy(view.arena.dataset, rows)} if rows else {}
    return {name: trial.config for name, trial in best.items()}, table


def _batches(name: str, trials: list[Trial]) -> list[list[Trial]]:
    """The given settings alone, then trials that share every shape, a few at a time."""
    batches: list[list[Trial]] = [trials[:1]]
    open_batches: dict[object, list[Trial]] = {}
    for trial in trials[1:]:
        shape = jax.tree.structure(Run.of(trial.config, name, 0))
        if shape not in open_batches or len(open_batches[shape]) == TOGETHER:
            batches.append([])
            open_batches[shape] = batches[-1]
        open_batches[shape].append(trial)
    return batches
