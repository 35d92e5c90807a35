"""A course, its kernel and its students in one file."""

from collections.abc import Mapping
from pathlib import Path

import jax
import numpy as np

from jaxtutor import settings
from jaxtutor.archive import Archive, fields
from jaxtutor.base import Curriculum, Interactions
from jaxtutor.errors import UserError
from jaxtutor.live.course import Course
from jaxtutor.live.tutor import Student, Tutor
from jaxtutor.recommenders.item.livegraph import LiveGraph
from jaxtutor.recommenders.item.livegraph.design import Model
from jaxtutor.recommenders.item.livegraph.graph import Graph

ARCHIVE = Archive("live", 1, "LiveGraph")


def save(path: Path | str, course: Course, graph: Graph, students: Mapping[str, Student]) -> None:
    """Replaces an earlier save only once the new one is whole. Any other file is refused."""
    tutor = course.tutor
    if not all(isinstance(name, str) for name in students):
        raise UserError("The students' ids must be strings.")
    state = {
        "settings": settings.as_assignments(tutor.model.design),
        "params": tutor.model.params,
        "curriculum": fields(tutor.curriculum),
        "sizes": [tutor.length, tutor.shown],
        "ids": [course.exercise_ids.tolist(), course.concept_ids.tolist()],
        "graph": fields(graph),
        # A list, so that an id can be neither changed nor mistaken for a field.
        "students": [
            [str(name), fields(one.history), one.probes] for name, one in students.items()
        ],
    }
    ARCHIVE.save(path, state)


def load(path: Path | str) -> tuple[Course, Graph, dict[str, Student]]:
    """What `save` was given."""
    with ARCHIVE.open(path) as state:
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
    on_device = {name: jax.device_put(student) for name, student in students.items()}
    return Course(jax.device_put(tutor), *ids), jax.device_put(graph), on_device
