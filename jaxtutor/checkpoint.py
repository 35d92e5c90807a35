"""Saved stages of a study. The only importer of Orbax.

A stage is a nested dict of arrays, stored under a hash of everything it depends on. It is written
once and atomically, so a stopped run resumes and a changed setting misses only its own stages.
"""

import contextlib
import dataclasses
import hashlib
import json
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np
from tqdm import tqdm

# Lazy, since it is slow to load.
lazy from orbax.checkpoint import v1

from jaxtutor import runtime, settings
from jaxtutor.errors import UserError

STAGE_FORMAT = 2  # raise it when a stage's content or meaning changes
Arrays = dict[str, Any]
_CONSTANT_LIMIT = "jax_embedded_constants_max_bytes"
_LOG = logging.getLogger(__name__)


def stage_name(kind: str, *inputs: Any) -> str:
    """`kind` and a hash of `inputs`: configs, plain values and the names of earlier stages."""
    plain = [settings.flatten(x) if dataclasses.is_dataclass(x) else x for x in inputs]
    text = json.dumps([STAGE_FORMAT, *plain], sort_keys=True)
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def array_digest(array: np.ndarray | None) -> str:
    """A hash of an array's shape and values, for `stage_name`; empty for None."""
    return "" if array is None else f"{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"


def program_digest(function: Callable, *inputs: Any) -> tuple[str, Any]:
    """A hash of what a user's `function` computes on such `inputs`, and its result's shapes."""
    # By default JAX leaves large constants, such as a network's weights, out of a program's text.
    limit = jax.config.values[_CONSTANT_LIMIT]
    jax.config.update(_CONSTANT_LIMIT, -1)
    try:
        # A fresh lambda, or JAX would reuse its trace of a function whose globals have changed.
        lowered = jax.jit(lambda *inputs: function(*inputs)).lower(*inputs)
    finally:
        jax.config.update(_CONSTANT_LIMIT, limit)
    return hashlib.sha256(lowered.as_text().encode()).hexdigest(), lowered.out_info


class Store:
    """The stages under a result folder, or in a `shared` one. With neither, nothing is kept."""

    def __init__(self, folder: Path | None, shared: str = "") -> None:
        own = None if folder is None else folder.resolve() / "stages"
        self._folder, self._shared = Path(shared).expanduser().resolve() if shared else own, shared
        self._lock = threading.Lock()  # jobs share a store, and Orbax numbers its saves globally

    def get(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The saved stage, or else `compute()`, saved."""
        return self.get_each([name], lambda _: [compute()])[0]

    def get_each(
        self, names: Sequence[str], compute: Callable[[list[int]], list[Arrays]]
    ) -> list[Arrays]:
        """Like stages. `compute` gets the places of those that are missing, to do them at once."""
        with self._claimed(names):
            found = {place: self.load(name) for place, name in enumerate(names)}
            if missing := [place for place, arrays in found.items() if arrays is None]:
                runtime.make_room_for_programs()
                begin = time.perf_counter()
                for place, arrays in zip(missing, compute(missing), strict=True):
                    found[place] = self.save(names[place], arrays)
                _LOG.info("Stage %s took %.1f s.", names[missing[0]], time.perf_counter() - begin)
        return [arrays for arrays in found.values() if arrays is not None]

    @contextlib.contextmanager
    def _claimed(self, names: Sequence[str]) -> Iterator[None]:
        """Waits for any other run that is computing these stages. A lock ends with its process."""
        with contextlib.ExitStack() as locks:
            if self._folder and self._shared:
                # One order for all runs, so that no two wait for each other.
                for name in sorted({name for name in names if not self.holds(name)}):
                    lock = filelock.FileLock(self._folder / ".locks" / name)
                    try:
                        locks.enter_context(lock.acquire(blocking=False))
                    except filelock.Timeout:
                        tqdm.write(f"Waiting for another job to finish {name}.", sys.stderr)
                        locks.enter_context(lock.acquire(poll_interval=0.5))
            yield

    def holds(self, name: str) -> bool:
        return self._folder is not None and (self._folder / name).exists()

    def load(self, name: str) -> Arrays | None:
        if self._folder is None or not (path := self._folder / name).exists():
            return None
        try:
            with self._lock:
                return jax.tree.map(np.asarray, v1.load(path))
        except Exception as error:  # Orbax and TensorStore raise many kinds
            raise UserError(
                f"The saved stage {path} cannot be read ({type(error).__name__}). "
                "Delete that folder and run again: only that stage is redone."
            ) from error

    def save(self, name: str, arrays: Arrays) -> Arrays:
        arrays = jax.tree.map(np.asarray, arrays)
        with self._lock:
            # Two rewards or methods that compute the same thing name the same stage.
            if self._folder is not None and not self.holds(name):
                self._folder.mkdir(exist_ok=True)
                try:
                    v1.save(self._folder / name, arrays, custom_metadata={"format": STAGE_FORMAT})
                except ValueError as error:  # TensorStore's kind for a fault of the disk
                    if not (found := re.search(r"os_error_code='(\d+)'", str(error))):
                        raise
                    code = int(found[1])
                    raise OSError(code, os.strerror(code), str(self._folder / name)) from None
        return arrays
