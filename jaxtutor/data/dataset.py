"""The one in-memory form of an answer log. Needs only NumPy."""

import dataclasses
import functools
import hashlib
from typing import NamedTuple

import numpy as np

from jaxtutor.errors import UserError

NUM_FOLDS = 5
ALWAYS_TEST = -1


class Split(NamedTuple):
    """Disjoint, sorted student indices."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray

    def without_test(self) -> Split:
        """For a model that will be used and not judged: the test students train too."""
        return Split(np.union1d(self.train, self.test), self.valid, self.test[:0])


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """`A` answers by `S` students, grouped by student and in the order they were given.

    One answer is one step with a set of concepts. Indices count from 0, and the `*_ids` arrays
    turn them back into the log's own ids, as text.
    """

    name: str
    offsets: np.ndarray  # [S + 1] int64; student s owns answers offsets[s]:offsets[s + 1]
    exercise: np.ndarray  # [A] int32
    concept_set: np.ndarray  # [A] int32, a row of `concept_sets`
    correct: np.ndarray  # [A] bool
    concept_sets: np.ndarray  # [G, K] int32; each row ascending, then padded with -1
    student_ids: np.ndarray  # [S]
    exercise_ids: np.ndarray  # [E]
    concept_ids: np.ndarray  # [C]
    concept_names: np.ndarray | None = None  # [C]
    time: np.ndarray | None = None  # [A] float64 seconds
    action_prob: np.ndarray | None = None  # [A] float32, the teacher's chance of this concept
    parents: np.ndarray | None = None  # [C] int32, equal for concepts that share a parent
    prerequisites: np.ndarray | None = None  # [P, 2] int32 (earlier, later), acyclic
    folds: np.ndarray | None = None  # [S] the publisher's fold from 0, or ALWAYS_TEST
    synthetic: bool = False
    notes: dict[str, int] = dataclasses.field(default_factory=dict)  # rows changed, by reason
    has_exercises: bool = True  # False where the log has none, and concept sets stand in
    exercise_names: np.ndarray | None = None  # [E]
    concept_paths: np.ndarray | None = None  # [C] a tuple of each one's ancestors, root first
    similar: np.ndarray | None = None  # [R, 2] int32, pairs that the publisher rated
    similarity: np.ndarray | None = None  # [R] float32, those ratings from 0 to 1
    columns: dict[str, str] = dataclasses.field(default_factory=dict)  # header read, by role
    origin: str = ""  # the file or folder that was read, for messages

    @property
    def num_students(self) -> int:
        return len(self.student_ids)

    @property
    def num_concepts(self) -> int:
        return len(self.concept_ids)

    @property
    def lengths(self) -> np.ndarray:
        """Answers per student, `[S]`."""
        return np.diff(self.offsets)

    @property
    def concept_titles(self) -> np.ndarray:
        """Each concept's name, or its id in a log without names, `[C]`."""
        return self.concept_ids if self.concept_names is None else self.concept_names

    @property
    def label(self) -> str:
        """The name as readers see it."""
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the content, which changes when any result could."""
        digest = hashlib.sha256()
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                digest.update(f"{field.name}{value.shape}".encode())
                numeric = value.dtype.kind in "biuf"
                digest.update(
                    np.ascontiguousarray(value).data if numeric else repr(value.tolist()).encode()
                )
        return digest.hexdigest()[:16]

    def answers_of(self, students: np.ndarray) -> np.ndarray:
        """Positions of every answer by `students`, one student after another."""
        lengths = self.lengths[students]
        shift = self.offsets[students] - (np.cumsum(lengths) - lengths)
        return np.arange(lengths.sum()) + np.repeat(shift, lengths)

    def keeping(self, at: np.ndarray) -> Dataset:
        """The log with only the answers `at`, ascending. Students and ids stay as they are."""
        names = "exercise", "concept_set", "correct", "time", "action_prob"
        columns = {name: x[at] for name in names if (x := getattr(self, name)) is not None}
        return dataclasses.replace(self, offsets=at.searchsorted(self.offsets), **columns)

    def name_exercises(self, concepts: np.ndarray, exercises: np.ndarray) -> dict[str, np.ndarray]:
        """The ids of `exercises` `[N]` and of their `concepts` `[E, K]`; empty for -1."""
        distinct, where = np.unique(exercises, return_inverse=True)
        sets = ["; ".join(self.concept_ids[row[row >= 0]]) for row in concepts[distinct]]
        names = {"exercise": self.exercise_ids[distinct], "concepts": np.array(sets, object)}
        return {key: np.where(distinct >= 0, x, "")[where] for key, x in names.items()}

    def ancestors(self) -> list[tuple[str, ...]]:
        """The names above each concept, root first. Groups with no name are numbered."""
        if self.concept_paths is not None:
            return list(self.concept_paths)
        if self.parents is None:
            return [()] * self.num_concepts
        return [("all concepts", f"group {parent}") for parent in self.parents]

    def concept_counts(self, at: np.ndarray | slice = np.s_[:]) -> tuple[np.ndarray, np.ndarray]:
        """Answers and right answers on each concept, both `[C]`, among the answers `at`."""
        sets, slots = np.nonzero(self.concept_sets >= 0)

        def total(concept_set: np.ndarray) -> np.ndarray:
            uses = np.bincount(concept_set, minlength=len(self.concept_sets))[sets]
            return np.bincount(self.concept_sets[sets, slots], uses, self.num_concepts).astype(int)

        return total(self.concept_set[at]), total(self.concept_set[at][self.correct[at]])

    def training_attempts(self, fold: int) -> np.ndarray:
        """The answers of that fold's training students on each concept, `[C]`."""
        return self.concept_counts(self.answers_of(self.split(fold).train))[0]

    def split(self, fold: int = 1) -> Split:
        """Holds out whole students: part `fold` (1 to 5) tests and the next part validates.

        Where the publisher fixed a test set, it stays, and part `fold` validates.
        """
        if not 1 <= fold <= NUM_FOLDS:
            raise UserError(f"fold must be between 1 and {NUM_FOLDS}, not {fold}.")
        folds = deal_folds(self.student_ids) if self.folds is None else self.folds
        if (folds == ALWAYS_TEST).any():
            test, valid = folds == ALWAYS_TEST, folds == fold - 1
        else:
            test, valid = folds == fold - 1, folds == fold % NUM_FOLDS
        split = Split(*map(np.flatnonzero, (~test & ~valid, valid, test)))
        for part, students in zip(Split._fields, split, strict=True):
            if not len(students):
                raise UserError(
                    f"{self.origin or self.name} has too few students ({self.num_students}): fold "
                    f"{fold} leaves its {part} part empty. Each of the {NUM_FOLDS} folds needs at "
                    "least one."
                )
        return split


def deal_folds(student_ids: np.ndarray) -> np.ndarray:
    """Equal folds that depend on the ids alone, not on row order or a seed."""
    hashes = [hashlib.sha256(str(name).encode()).digest() for name in student_ids]
    folds = np.zeros(len(hashes), np.int8)
    folds[np.argsort(np.array(hashes))] = np.arange(len(hashes)) % NUM_FOLDS
    return folds
