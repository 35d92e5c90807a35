"""Times the code that the commands run beside its peers, on equal work and random inputs."""

import dataclasses
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxtutor import results, runtime, settings
from jaxtutor.base import Curriculum, Interactions, Target, Trajectory, take
from jaxtutor.errors import UserError
from jaxtutor.ope.bootstrap import bootstrap
from jaxtutor.ope.fqe import FQE
from jaxtutor.report import page
from jaxtutor.studies.config import bounded
from jaxtutor.tracers.base import Training
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.training import Answers, train_ensemble

Work = tuple[Callable[[], object], int]  # a timed call, and how many units it does


@dataclasses.dataclass(frozen=True)
class DKTWide:
    """Training one DKT."""

    concepts: int = bounded(865, 1)
    width: int = bounded(200, 1)
    batch: int = bounded(256, 1)
    length: int = bounded(200, 2)
    updates: int = bounded(5, 1)

    def ours(self, rng: np.random.Generator) -> Work:
        count = self.updates * self.batch * self.length
        answers = Interactions.single(
            rng.integers(self.concepts, size=count), rng.random(count) < 0.5
        )
        data = Answers(Curriculum.plain(self.concepts), answers, take(answers, np.s_[None, :2]))
        training = Training(epochs=1, batch=self.batch, length=self.length, epoch_answers=0)
        tracer = DKT(self.width, self.width, 0.2, training)
        return lambda: train_ensemble(jax.random.key(0), tracer, data, 1), count


@dataclasses.dataclass(frozen=True)
class FQESeeds:
    """A bootstrap of FQE. The peer fits one seed at a time, so it is timed on fewer `updates`."""

    seeds: int = bounded(20, 1)
    actions: int = bounded(865, 2)
    features: int = bounded(129, 1)
    width: int = bounded(256, 1)
    layers: int = bounded(2, 1)
    batch: int = bounded(256, 1)
    episodes: int = bounded(1000, 1)
    horizon: int = bounded(50, 2)
    updates: int = bounded(500, 1)

    def ours(self, rng: np.random.Generator) -> Work:
        shape, fqe = (self.episodes, self.horizon), FQE(self.width, self.layers, self.batch)
        features = rng.normal(size=(*shape, self.features)).astype(np.float32)
        action, choice = rng.integers(self.actions, size=(2, *shape))
        reward = rng.integers(2, size=shape).astype(np.float32)
        logged = Trajectory(features, action, reward)
        target = Target(choice[..., None], np.ones((*shape, 1)), 0 * reward)
        inputs = fqe, logged, target, np.arange(self.episodes), self.actions, self.seeds
        updates = self.seeds * fqe.num_backups(self.horizon) * fqe.updates
        return lambda: bootstrap(jax.random.key(0), *inputs), updates


class Peer(NamedTuple):
    label: str
    driver: str
    per_core: bool = False  # one single-threaded process on each core, their rates added


CASES = {
    "dkt_wide": (
        "answers/s",
        [Peer("pyKT", "pykt"), Peer("PyTorch, gathered output", "pytorch_gathered")],
    ),
    "fqe": (
        "updates/s",
        [Peer("d3rlpy", "d3rlpy"), Peer("d3rlpy, a process per core", "d3rlpy", True)],
    ),
}


@dataclasses.dataclass(frozen=True)
class Config:
    cases: tuple[str, ...] = tuple(CASES)
    peer_python: str = ".peers/bin/python"
    peer_script: str = "third_party/peers/time_peer.py"
    repeats: int = bounded(3, 1)
    dkt_wide: DKTWide = DKTWide()
    fqe: FQESeeds = FQESeeds()


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The table `speed`. A peer that cannot run leaves its columns empty and says why."""
    settings.check(config)
    for case in config.cases or ("",):
        if case not in CASES:
            raise UserError(f"There is no case {case!r}. {settings.suggest(case, CASES)}")
    device = runtime.describe_device()
    with results.open_run(out, "speed", config, [], device) as saved:
        rows = []
        for case in config.cases:
            results.say(f"Timing {case} on {device}.")
            (unit, peers), sizes = CASES[case], getattr(config, case)
            work, units = sizes.ours(np.random.default_rng(0))
            ours, compile_s = _time(work, units, config.repeats)
            for peer in peers:
                theirs, status = _time_peer(config, peer, dataclasses.asdict(sizes))
                rows.append(
                    (case, peer.label, unit, ours, theirs, ours / theirs, compile_s, status)
                )
        columns = ["case", "peer", "unit", "ours", "theirs", "speedup", "compile_s", "status"]
        tables = {"speed": pd.DataFrame(rows, columns=columns)}
        saved.write(tables, page.render("speed.html", saved.record, speed=tables["speed"]))
    return tables


def _time(work: Callable[[], object], units: int, repeats: int) -> tuple[float, float]:
    """The median rate, and what the first call took beyond the median."""
    seconds = []
    for _ in range(1 + repeats):
        begin = time.perf_counter()
        work()  # returns host arrays, so it has finished
        seconds.append(time.perf_counter() - begin)
    typical = statistics.median(seconds[1:])
    return units / typical, max(seconds[0] - typical, 0)


def _time_peer(config: Config, peer: Peer, sizes: dict[str, Any]) -> tuple[float, str]:
    if not (Path(config.peer_python).exists() and Path(config.peer_script).exists()):
        return np.nan, "the peers are not installed; run `make peers` in a checkout"
    sizes = sizes | {"repeats": config.repeats} | ({"threads": 1} if peer.per_core else {})
    command = [config.peer_python, config.peer_script, peer.driver, json.dumps(sizes)]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    count = runtime.usable_cores() if peer.per_core else 1
    # The driver keeps its peer on the CPU; pyKT would otherwise move only half of its work.
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    processes = [subprocess.Popen(command, env=environment, **pipes) for _ in range(count)]
    lines = [process.communicate()[0].strip().rpartition("\n")[2] for process in processes]
    for process, line in zip(processes, lines, strict=True):
        if process.returncode:
            return np.nan, f"the peer failed: {line}"
    return sum(
        map(float, lines)
    ), "ok" if jax.default_backend() == "cpu" else "the peer ran on the CPU"
