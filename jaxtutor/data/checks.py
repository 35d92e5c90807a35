"""Looks for signs that a log was misread, or that it will not support a study."""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from jaxtutor.data.cells import loose
from jaxtutor.data.dataset import Dataset
from jaxtutor.errors import UserError

_FEW_STUDENTS = 100
_FEW_ANSWERS = 10
_MISSING = ("na", "n/a", "nan", "null", "none", "-1")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")


@dataclasses.dataclass(frozen=True)
class Finding:
    check: str
    count: int
    message: str


def suspicious(dataset: Dataset) -> list[Finding]:
    """Everything about `dataset` that deserves a second look."""
    checks = (_size, _answers, _order, _ids)
    return [finding for check in checks for finding in check(dataset) if finding.count]


def _size(dataset: Dataset) -> Iterator[Finding]:
    students, lengths, answers = dataset.num_students, dataset.lengths, len(dataset.correct)
    try:
        dataclasses.replace(dataset, origin="").split()  # A report is shared; its paths are not.
    except UserError as error:
        yield Finding("too_few_students", students, str(error))
    else:
        if students < _FEW_STUDENTS:
            yield Finding(
                "few_students", students, f"Only {students} students: expect wide intervals."
            )
    if (short := int((lengths < 3).sum())) > students / 20:
        yield Finding(
            "short_logs", short, f"{short:,} of {students:,} students gave under 3 answers."
        )
    if students >= _FEW_STUDENTS and (most := int(lengths.max())) > answers / 10:
        yield Finding(
            "dominant_student",
            most,
            f"Student {dataset.student_ids[lengths.argmax()]!r} gave {most / answers:.0%} of all "
            "answers, and may be a shared or test account.",
        )
    dropped = sum(
        count for reason, count in dataset.notes.items() if reason.startswith("rows dropped: no")
    )
    if dropped > answers / 10:
        yield Finding(
            "many_dropped",
            dropped,
            f"{dropped:,} rows were dropped, beside {answers:,} answers kept.",
        )
    if dataset.num_concepts == 1:
        yield Finding("one_concept", 1, "There is one concept, so a policy has nothing to choose.")


def _answers(dataset: Dataset) -> Iterator[Finding]:
    accuracy = dataset.correct.mean()
    if not 0.2 <= accuracy <= 0.95:
        yield Finding(
            "extreme_accuracy",
            len(dataset.correct),
            f"{accuracy:.1%} of answers are right. Check the column of answers and --full_credit.",
        )
    answers, right = dataset.concept_counts()
    for check, marked, what in (
        ("rare_concepts", answers < _FEW_ANSWERS, f"with under {_FEW_ANSWERS} answers"),
        (
            "constant_concepts",
            (answers >= 3 * _FEW_ANSWERS) & ((right == 0) | (right == answers)),
            "always right or always wrong",
        ),
    ):
        yield _listing(check, f"Concepts {what}", list(dataset.concept_ids[marked]))
    if dataset.has_exercises:
        some_set = np.zeros(len(dataset.exercise_ids), np.int32)
        some_set[dataset.exercise] = dataset.concept_set
        varying = np.unique(dataset.exercise[some_set[dataset.exercise] != dataset.concept_set])
        what = "Exercises whose concepts differ between answers"
        yield _listing("retagged_exercises", what, list(dataset.exercise_ids[varying]))


def _order(dataset: Dataset) -> Iterator[Finding]:
    def unchanged(values: np.ndarray) -> np.ndarray:
        same = values[1:] == values[:-1]
        same[dataset.offsets[1:-1] - 1] = False
        return same

    answers, again = len(dataset.correct), unchanged(dataset.exercise)
    if dataset.has_exercises and (repeats := int(again.sum())) > answers / 5:
        yield Finding(
            "many_retries",
            repeats,
            f"{repeats / answers:.0%} of answers repeat the exercise just before. They are kept as "
            "retries, which are easier to predict than first tries.",
        )
    if dataset.time is None:
        return
    tied = unchanged(dataset.time)
    if (ties := int(tied.sum())) > answers / 5:
        yield Finding(
            "tied_times",
            ties,
            f"{ties / answers:.0%} of answers share their time with the one before, so the times "
            "alone do not give the order.",
        )
    else:
        copies = int((tied & again & unchanged(dataset.correct)).sum())
        yield Finding(
            "possible_duplicates",
            copies,
            f"Answers with the exercise, result and time of the one before: {copies:,}. They are "
            "kept as retries. If they are copies, remove them or name an answer_id column.",
        )
    if np.median(dataset.time[:: max(answers // 1000, 1)]) > 1e8:
        odd = int(((dataset.time < 631_152_000) | (dataset.time > 4_102_444_800)).sum())
        yield Finding("odd_times", odd, f"Answers dated before 1990 or after 2100: {odd:,}.")


def _ids(dataset: Dataset) -> Iterator[Finding]:
    for role, ids in (
        ("Student", dataset.student_ids),
        ("Exercise", dataset.exercise_ids if dataset.has_exercises else ()),
        ("Concept", dataset.concept_ids),
    ):
        first: dict[str, str] = {}
        twins = []
        for name in map(str, ids):
            plain = loose(name)
            if first.setdefault(plain, name) != name:
                twins.append(f"{first[plain]} / {name}")
        yield _listing("similar_ids", f"{role} ids kept apart, though nearly the same", twins)
        blanks = [first[blank] for blank in _MISSING if blank in first]
        yield _listing("placeholder_ids", f"{role} ids that may stand for a missing value", blanks)
        rounded = [name for name in map(str, ids) if _ROUNDED.fullmatch(name)]
        what = f"{role} ids that a spreadsheet rounded, so each may stand for several"
        yield _listing("rounded_ids", what, rounded)


def _listing(check: str, what: str, names: list[str]) -> Finding:
    shown = ", ".join(repr(str(name)[:60]) for name in names[:3]) + (", ..." if names[3:] else "")
    return Finding(check, len(names), f"{what}: {len(names):,} ({shown}).")
