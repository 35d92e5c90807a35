"""A fitted recommender with its course's ids."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np
import pandas as pd

from jaxtutor import results, sequences
from jaxtutor.advice.catalogue import Catalogue
from jaxtutor.advice.listing import Lister, next_exercises
from jaxtutor.advice.reasons import reasons
from jaxtutor.base import Metrics, take
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.readers.side_files import find_concepts
from jaxtutor.errors import UserError
from jaxtutor.learning.sweep import progress, replicate, student_chunk, sweep, watched
from jaxtutor.recommenders.base import Fitted
from jaxtutor.simulator.classroom import Task
from jaxtutor.tracers.reading import states_after

MAX_TOP = 100
_BLOCK_BYTES = 2**27  # of students' inputs that are held at once


@dataclasses.dataclass(frozen=True, eq=False)
class Advisor:
    name: str  # the method's
    fitted: Fitted
    catalogue: Catalogue
    source: dict[str, object]  # the training log, and how well it was predicted
    text: np.ndarray | None = None  # [C, D] the concept vectors that the method was fitted with

    def advise(self, dataset: Dataset, top: int = 5, targets: Sequence[str] = ()) -> results.Tables:
        """The tables `recommendations`, `unknown` and `summary`, for any log of this course.

        `targets` are concepts' ids or names. Without them, the aim is what is not yet mastered.
        """
        if not 1 <= top <= MAX_TOP:
            raise UserError(f"top must be between 1 and {MAX_TOP}, not {top}.")
        curriculum = self.fitted.context.curriculum
        timed = curriculum.timed and Lister.of(self.fitted.method).reads_times
        log, unknown, left_out = self.catalogue.align(dataset, curriculum.concepts.shape[1], timed)
        found = self._lists(log, task_of(targets, self.catalogue, curriculum.teachable), top)
        listed = found["exercise"] >= 0
        student, rows = np.nonzero(listed)[0], take(found, listed)
        sets = np.asarray(curriculum.concepts)
        concept = rows.get("concept", sets[rows["exercise"], 0])
        table = {
            "student": log.student_ids[student],
            "rank": listed.cumsum(1)[listed],
            **log.name_exercises(sets, rows["exercise"]),
            "p_correct": rows["chance"].round(3),
            "reason": reasons(log, self.name, student, concept, rows),
        }
        new = unknown[unknown.kind == "exercise"]
        summary = {
            "method": self.name,
            "students": dataset.num_students,
            "answers": len(dataset.correct),
            "unknown_exercises": len(new),
            "answers_to_unknown_exercises": new.answers.sum(),
            "unknown_concepts": len(unknown) - len(new),
            "answers_left_out": left_out,
            **self.source,
        }
        synthetic = bool(summary.pop("synthetic")) or dataset.synthetic
        tables = {"recommendations": table, "unknown": unknown, "summary": [summary]}
        return {
            name: pd.DataFrame(content)
            .reset_index(drop=True)
            .assign(dataset=dataset.name, synthetic=synthetic)
            for name, content in tables.items()
        }

    def _lists(self, log: Dataset, task: Task, top: int) -> Metrics:
        """`next_exercises` for every student. One key for all keeps a list free of the others."""
        context, count, parts = self.fitted.context, log.num_students, []
        shared, size = replicate((jax.random.key(0), self.fitted, task)), len(log.exercise_ids)
        model, chunk = Lister.of(self.fitted.method).forecaster(self.fitted), student_chunk()
        each = size + 4 * sum(x.size for x in jax.tree.leaves(jax.eval_shape(model.start)))
        block = 8 * chunk * max(_BLOCK_BYTES // (8 * chunk * (each + 20 * context.history)), 1)
        with watched(), progress("Students" if count > block else None, count) as bar:
            for students in np.array_split(np.arange(count), range(block, count, block)):
                ends = log.offsets[students], log.offsets[students + 1]
                at = log.answers_of(students)
                row = np.repeat(students - students[0], log.lengths[students])
                solved, right = np.zeros((len(students), size + 1), bool), log.correct[at]
                solved[row[right], log.exercise[at][right]] = True  # the last column takes -1
                states = states_after(model, log, students, log.lengths[students])
                inputs = states, sequences.latest(log, *ends, context.history), solved[:, :-1]
                parts.append(sweep(next_exercises, inputs, *shared, chunk_size=chunk, top=top))
                bar.update(len(students))
        return jax.tree.map(lambda *x: np.concatenate(x), *parts)


def task_of(targets: Sequence[str], catalogue: Catalogue, teachable: np.ndarray) -> Task:
    """The task for these ids or names, or else for each unmastered concept that is `teachable`."""
    if not targets:
        return Task(np.asarray(teachable, np.float32), np.True_)
    wanted = np.zeros(len(teachable), np.float32)
    wanted[find_concepts(targets, catalogue.concept_ids, catalogue.concept_names)] = 1
    for concept in np.flatnonzero((wanted > 0) & ~np.asarray(teachable)):
        raise UserError(
            f"The target {catalogue.concept_names[concept]!r} has no exercise that the model was "
            "trained on. Leave it out, or train on a log with more answers to it."
        )
    return Task(wanted, np.False_)
