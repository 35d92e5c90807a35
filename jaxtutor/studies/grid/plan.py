"""Expands a grid into jobs. Each is a plain command, and all share one folder of stages."""

import dataclasses
import hashlib
import itertools
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from jaxtutor.errors import UserError

WAVES = "shared", "cell", "merge"
ENDINGS = DONE, PARTLY, FAILED = "done", "partly", "failed"  # partly: all but a method is saved


@dataclasses.dataclass(frozen=True)
class Grid:
    command: str  # screen, benchmark or rerank
    datasets: tuple[str, ...]
    # The first also fits what all methods share, so it should be a quick one. "" is no method.
    methods: tuple[str, ...] = ("",)
    arguments: tuple[str, ...] = ()  # flags for every job
    settings: tuple[tuple[str, ...], ...] = ((),)  # further flags, for each setting
    only_with: tuple[tuple[str, str], ...] = ()  # how some flags start, and whose they are


class Job(NamedTuple):
    wave: str
    setting: str
    dataset: str
    method: str
    command: tuple[str, ...]
    folder: Path  # its results
    log: Path

    @property
    def ending(self) -> str:
        """One of `ENDINGS`; empty if it has not run, or was killed outright."""
        # Listing the folder refreshes a network file system's view of it.
        markers = {*self.log.parent.glob(f"{self.log.stem}.*")}
        return next((name for name in ENDINGS if self.log.with_suffix(f".{name}") in markers), "")

    @property
    def finished(self) -> bool:
        return self.ending == DONE

    @property
    def has_results(self) -> bool:
        return self.ending in (DONE, PARTLY)

    @property
    def cause(self) -> str:
        """Why it failed."""
        if not (ending := self.ending):
            return "it was cancelled, or ran out of time or memory; see logs/slurm"
        return self.log.with_suffix(f".{ending}").read_text("utf-8")

    def forget(self) -> None:
        for name in ENDINGS:
            self.log.with_suffix(f".{name}").unlink(missing_ok=True)

    def __call__(self) -> None:
        """Runs the command. The job itself records its ending, in case the launcher has gone."""
        before = self._reported()
        with self.log.open("a", encoding="utf-8") as log:
            print(f"$ {shlex.join(self.command)}", file=log, flush=True)
            done = subprocess.run(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        if not done.returncode:
            self.log.with_suffix(f".{DONE}").touch()
            return
        said = self.log.read_text("utf-8", "replace").strip().splitlines()[-1][:300]
        cause = f"killed by signal {-done.returncode}" if done.returncode < 0 else said
        failure = PARTLY if done.returncode > 0 and self._reported() != before else FAILED
        self.log.with_suffix(f".{failure}").write_text(cause, "utf-8")

    def _reported(self) -> list[int]:
        return [page.stat().st_mtime_ns for page in self.folder.glob("report.html")]


def settings_of(variations: Iterable[str], flags: Iterable[str]) -> tuple[tuple[str, ...], ...]:
    """Every combination of `name=a,b` texts. A name that is not among `flags` is for `--set`."""
    axes: dict[str, list[str]] = {}
    for text in variations:
        name, _, listed = (part.strip() for part in text.partition("="))
        values = [value.strip() for value in listed.split(";" if ";" in listed else ",")]
        if not (name and any(values)):
            raise UserError(f"--vary takes name=value,value, not {text!r}.")
        if name in {*axes, "dataset", "methods", "out", "stages", "set"}:
            raise UserError(f"--vary cannot take {name}{' twice' if name in axes else ''}.")
        start = f"--{name}=" if name in flags else f"--set={name}="
        axes[name] = [start + value for value in dict.fromkeys(values) if value]
    return tuple(itertools.product(*axes.values()))


def jobs(grid: Grid, out: Path) -> list[Job]:
    """All jobs, by wave. A merge is the whole study, which finds the others' stages."""

    def job(wave: str, setting: tuple[str, ...], dataset: str, method: str) -> Job:
        alien = tuple(x for x, owner in grid.only_with if wave != "merge" and owner != method)
        own = [flag for flag in (*grid.arguments, *setting) if not flag.startswith(alien)]
        flags = (*own, f"--dataset={dataset}", f"--methods={method}")
        label = " ".join(flag.removeprefix("--").removeprefix("set=") for flag in setting)
        if wave == "merge":
            name = _name(label, setting) if label else "all"
        else:
            name = _name(f"{Path(dataset).stem}-{method}-{label}", (grid.command, *flags))
        folder = out / ("results" if wave == "merge" else "cells") / name
        places = f"--stages={out / 'stages'}", f"--out={folder}"
        command = sys.executable, "-m", f"experiments.{grid.command}", *flags, *places
        return Job(wave, label, dataset, method, command, folder, out / "logs" / f"{name}.log")

    cells = list(itertools.product(grid.settings, grid.datasets))
    whole = ",".join(grid.datasets), ",".join(grid.methods)
    return [
        *(job("shared", *cell, grid.methods[0]) for cell in cells),
        *(job("cell", *cell, method) for cell in cells for method in grid.methods[1:]),
        *(job("merge", setting, *whole) for setting in grid.settings),
    ]


def _name(words: str, identity: tuple[str, ...]) -> str:
    readable = re.sub(r"[^a-zA-Z0-9_]+", "-", words).strip("-")[:80]
    return f"{readable}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]}"
