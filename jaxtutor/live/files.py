"""A course, its kernel and its students in one file of MessagePack, which holds no code."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import serialization

from jaxtutor import settings
from jaxtutor.base import Curriculum, Interactions
from jaxtutor.errors import UserError
from jaxtutor.live.course import Course
from jaxtutor.live.tutor import Student, Tutor
from jaxtutor.recommenders.item.livegraph import LiveGraph
from jaxtutor.recommenders.item.livegraph.design import Model
from jaxtutor.recommenders.item.livegraph.graph import Graph

LIVE_FORMAT = 1
_MARK = b"jaxtutor live "  # then the format, and a line break


def save(path: Path | str, course: Course, graph: Graph, students: Mapping[str, Student]) -> None:
    """Replaces an earlier save only once the new one is whole. Any other file is refused."""
    path, tutor = Path(path).expanduser(), course.tutor
    if path.exists():
        _check_mark(path)
    if not all(isinstance(name, str) for name in students):
        raise UserError("The students' ids must be strings.")
    state = {
        "settings": settings.as_assignments(tutor.model.design),
        "params": tutor.model.params,
        "curriculum": _fields(tutor.curriculum),
        "sizes": [tutor.length, tutor.shown],
        "ids": [course.exercise_ids.tolist(), course.concept_ids.tolist()],
        "graph": _fields(graph),
        # A list, so that an id can be neither changed nor mistaken for a field.
        "students": [
            [str(name), _fields(one.history), one.probes] for name, one in students.items()
        ],
    }
    body = serialization.msgpack_serialize(jax.tree.map(_on_host, state))
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        with open(partial := Path(folder, path.name), "wb") as file:
            file.write(_MARK + f"{LIVE_FORMAT}\n".encode() + body)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)


def load(path: Path | str) -> tuple[Course, Graph, dict[str, Student]]:
    """What `save` was given."""
    path = Path(path).expanduser()
    _check_mark(path)
    try:
        state = serialization.msgpack_restore(path.read_bytes().partition(b"\n")[2])
        curriculum, method = (
            Curriculum(**state["curriculum"]),
            settings.override(LiveGraph(), state["settings"]),
        )
        tutor = Tutor(Model(method, state["params"], curriculum.timed), curriculum, *state["sizes"])
        students = {
            name: Student(Interactions(**history), probes)
            for name, history, probes in state["students"]
        }
        ids = [np.array(names, object) for names in state["ids"]]
        graph = Graph(**state["graph"])
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or incomplete ({error}).") from None
    on_device = {name: jax.device_put(student) for name, student in students.items()}
    return Course(jax.device_put(tutor), *ids), jax.device_put(graph), on_device


def _check_mark(path: Path) -> None:
    with path.open("rb") as file:
        line = file.readline(40)
    if not line.startswith(_MARK):
        raise UserError(f"{path} is not a saved LiveGraph.")
    if line != _MARK + f"{LIVE_FORMAT}\n".encode():
        raise UserError(f"{path} was saved by a later version of jaxtutor.")


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _on_host(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf
