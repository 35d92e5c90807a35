"""Saved stages of a study. The only importer of Orbax.

A stage is a nested dict of arrays, stored under a hash of everything it depends on. It is written
once and atomically, so a stopped run resumes and a changed setting misses only its own stages.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxtutor import settings
from jaxtutor.errors import UserError

STAGE_FORMAT = 1  # raise it when a stage's content or meaning changes
Arrays = dict[str, Any]


def stage_name(kind: str, *inputs: Any) -> str:
    """`kind` and a hash of `inputs`: configs, plain values and the names of earlier stages."""
    plain = [settings.flatten(x) if dataclasses.is_dataclass(x) else x for x in inputs]
    text = json.dumps([STAGE_FORMAT, *plain], sort_keys=True)
    return f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


class Store:
    """The stages under a result folder. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = None if folder is None else folder.resolve() / "stages"

    def get(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """The saved stage, or else `compute()`, saved."""
        return self.load(name) or self.save(name, compute())

    def load(self, name: str) -> Arrays | None:
        if self._folder is None or not (path := self._folder / name).exists():
            return None
        from orbax.checkpoint import v1

        try:
            return jax.tree.map(np.asarray, v1.load(path))
        except Exception as error:  # Orbax and TensorStore raise many kinds
            raise UserError(
                f"The saved stage {path} cannot be read ({type(error).__name__}). "
                "Delete that folder and run again: only that stage is redone."
            ) from error

    def save(self, name: str, arrays: Arrays) -> Arrays:
        arrays = jax.tree.map(np.asarray, arrays)
        # Two rewards that compute the same thing name the same stage.
        if self._folder is not None and not (self._folder / name).exists():
            from orbax.checkpoint import v1

            self._folder.mkdir(exist_ok=True)
            v1.save(self._folder / name, arrays, custom_metadata={"format": STAGE_FORMAT})
        return arrays
