"""Runs each case on both sides, and writes the table."""

import dataclasses
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxtutor import results, runtime
from jaxtutor.base import Array
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import devices, on_cpu, sweep
from jaxtutor.report import page
from jaxtutor.studies.speed import peers
from jaxtutor.studies.speed.case import Case
from jaxtutor.studies.speed.config import Config
from jaxtutor.studies.speed.tracers import DKTToAUC, share_log

COLUMNS = [
    *("case", "peer", "unit", "ours", "theirs", "speedup", "target", "floor", "over_floor"),
    *("compile_s", "mismatch", "dataset", "synthetic", "status"),
]
TOLERANCE = 1e-3  # between logits from equal weights
Row = dict[str, Any]


def run(config: Config, out: Path | str | None = None) -> results.Tables:
    """The table `speed`. A side that cannot run leaves its columns empty, and `status` says why."""
    config.check()
    device = runtime.describe_device()
    with results.open_run(out, "speed", config, [], device) as saved:
        rows, peak = [], _peak_flops()
        for name in dict.fromkeys(config.cases):
            results.say(f"Timing {name} on {device}.")
            case = config.sizes[name]
            about = {"case": name, "unit": case.UNIT, "dataset": getattr(case, "dataset", "random")}
            found = (
                _races(config, case) if isinstance(case, DKTToAUC) else _rates(config, case, peak)
            )
            try:
                for row in found:
                    rows.append(about | row)
            except UserError as error:  # its log is missing
                rows.append(about | {"status": " ".join(str(error).split())})
            tables = {"speed": pd.DataFrame(rows, columns=COLUMNS)}
            # After each case, since all of them take half an hour.
            saved.write(tables, page.render("speed.html", saved.record, peak=peak, **tables))
    return tables


def summary(tables: results.Tables) -> str:
    """The main columns, as text."""
    shown = tables["speed"].drop(columns=["floor", "mismatch", "synthetic"])
    return shown.to_string(index=False, float_format="{:,.1f}".format, na_rep="")


def _rates(config: Config, case: Case, peak: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        shared, sizes = Path(folder), dataclasses.asdict(case)
        work = case.ours(config.source, shared)
        with jax.default_matmul_precision("highest"):  # a GPU would round to TF32
            probe = case.probe()
        first, *later = _time(work.call, 1 + config.repeats)
        typical = statistics.median(later)
        ours, floor = work.units / typical, peak / work.flops
        for peer in case.PEERS:
            row: Row = {"peer": peer.label, "ours": ours, "synthetic": work.synthetic}
            row |= {
                "floor": floor,
                "over_floor": floor / ours,
                "compile_s": max(first - typical, 0),
            }
            try:
                if peer == case.PEERS[0]:
                    row["target"] = case.TARGET
                    if probe:
                        row["mismatch"] = peers.mismatch(config, peer, sizes, shared, probe)
                        if not row["mismatch"] <= TOLERANCE:
                            raise UserError("equal weights give different outputs")
                theirs = peers.measure(config, peer, sizes, shared)["rate"]
                yield row | {"theirs": theirs, "speedup": ours / theirs, "status": "ok"}
            except UserError as error:
                yield row | {"status": str(error)}


def _races(config: Config, case: DKTToAUC) -> Iterator[Row]:
    for name in case.datasets:
        row: Row = {"peer": case.PEER.label, "dataset": name, "target": case.TARGET}
        try:
            with tempfile.TemporaryDirectory() as folder:
                row["synthetic"] = share_log(name, config.source, Path(folder)).synthetic
                theirs = peers.measure(config, case.PEER, {}, Path(folder))
        except UserError as error:
            yield row | {"status": " ".join(str(error).split())}
            continue
        jax.clear_caches()  # a time to a result includes compilation
        begin = time.perf_counter()
        reached = case.reach(name, config.source, theirs["auc"])
        seconds, arrived = time.perf_counter() - begin, reached >= theirs["auc"]
        scores = f"AUC {reached:.4f} against {theirs['auc']:.4f}"
        row |= {"theirs": theirs["seconds"], "status": f"{'ok' if arrived else 'short'}: {scores}"}
        yield row | ({"ours": seconds, "speedup": theirs["seconds"] / seconds} if arrived else {})


def _time(call: Callable[[], object], count: int) -> list[float]:
    return timeit.repeat(call, number=1, repeat=count)


def _peak_flops() -> float:
    """The most that all devices together reach on matrix products that fit their caches."""
    width, rounds = (256, 400) if on_cpu() else (4096, 1000)
    matrices = np.full((len(devices()), width, width), 1 / width, np.float32)
    placed, plain = jax.device_put(list(matrices), devices()), jax.jit(_powers, static_argnums=1)
    calls = [
        lambda: sweep(_powers, (matrices,), rounds=rounds),
        # XLA's default kernels, which `sweep` avoids, may be the quicker.
        lambda: jax.block_until_ready([plain(matrix, rounds) for matrix in placed]),
    ]
    seconds = min(min(_time(call, 10 if on_cpu() else 3)) for call in calls)
    return len(devices()) * rounds * 2 * width**3 / seconds


def _powers(matrix: Array, rounds: int) -> Array:
    return jnp.sum(jax.lax.fori_loop(0, rounds, lambda _, x: x @ matrix, matrix))
