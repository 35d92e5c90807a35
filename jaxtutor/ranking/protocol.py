"""Held-out students as ranking problems: a history, candidates, and which of them are relevant."""

import numpy as np
from flax import struct
from scipy import sparse

from jaxtutor import sequences
from jaxtutor.base import Array, Curriculum, Interactions, choice, rate, size
from jaxtutor.data.dataset import Dataset

# A follow-up comes within so many new exercises, and so much more often after a failure.
_SOON, _EXCESS = 10, 0.5


class Labels(struct.PyTreeNode):
    """Where the labels come from.

    "later": the answers after a cut in time. "shown": the history itself, so they leak.
    """

    source: str = choice("later", "shown")
    history_share: float = rate(0.6, low=0.01, high=0.99)  # of a log's distinct exercises
    shown: int = size(200)  # the latest answers that methods see; under "shown", a chunk's length
    active_share: float = rate(0.05, high=1.0)  # of training students: those with the longest logs
    follow_ups: str = choice("dropped", "kept")  # as candidates; see `follow_ups`


class Slates(struct.PyTreeNode):
    """`N` lists to rank. Methods get `history` and `candidates`, and nothing else."""

    student: Array  # [N] in the data set
    history: Interactions  # [N, T] with padding in front
    candidates: Array  # [N, M] distinct available exercises, ascending, then -1
    relevant: Array  # [N, M] bool; unused where the labels are "shown"
    active: Array  # [N] bool


def slates(
    dataset: Dataset, students: np.ndarray, train: np.ndarray, curriculum: Curriculum, rule: Labels
) -> Slates:
    """The slates of `students`. The `train` students decide who counts as active."""
    if rule.source == "shown":
        found, lengths = _chunks(dataset, students, curriculum, rule.shown)
        usual = dataset.lengths[train].clip(0, rule.shown)
    else:
        offered = np.asarray(curriculum.available)
        if rule.follow_ups == "dropped":
            offered = offered & ~follow_ups(dataset, train)
        found = _cut_in_time(dataset, students, offered, rule)
        lengths, usual = dataset.lengths[found.student], dataset.lengths[train]
    return found.replace(active=lengths >= np.quantile(usual, 1 - rule.active_share))


def cuts(dataset: Dataset, students: np.ndarray, share: float) -> np.ndarray:
    """The answers `[N]` by which each student has met `share` of their distinct exercises.

    A share of the rows would not do: wrong answers are retried, so later ones would move the cut.
    """
    owner, at = _first_attempts(dataset, students, np.zeros(len(students), int))
    distinct = np.bincount(owner, minlength=len(students))
    met = np.maximum(np.round(share * distinct), 1).astype(int)
    in_order = at[np.lexsort((at, owner))]
    return in_order[np.cumsum(distinct) - distinct + met - 1] + 1 - dataset.offsets[students]


def follow_ups(dataset: Dataset, students: np.ndarray) -> np.ndarray:
    """`[E]` bool: the exercises that `students` are led to by a mistake, such as scaffolding.

    To see one among the candidates is to learn that another was failed. It is a follow-up of that
    one if it comes soon after far more of the failed first attempts than of the passed ones.
    """
    owner, at = _first_attempts(dataset, students, np.zeros(len(students), int))
    owner, at, count = owner[at.argsort()], np.sort(at), len(dataset.exercise_ids)
    exercise, failed = dataset.exercise[at], ~dataset.correct[at]
    attempts = np.bincount(exercise, minlength=count)[exercise]
    failures = np.bincount(exercise, failed, count)[exercise]
    # Summed, these give the difference in shares, held towards 0 where there are few attempts.
    weight = np.where(failed, 1 / (failures + 2), -1 / (attempts - failures).clip(1))
    weight = weight * (attempts - failures >= 2)
    excess = sparse.csr_array((count, count))
    for lag in range(1, _SOON + 1):
        early = np.flatnonzero(owner[:-lag] == owner[lag:])
        excess += sparse.csr_array(
            (weight[early], (exercise[early + lag], exercise[early])), excess.shape
        )
    return excess.max(1).toarray() >= _EXCESS


def _cut_in_time(
    dataset: Dataset, students: np.ndarray, offered: np.ndarray, rule: Labels
) -> Slates:
    cut = cuts(dataset, students, rule.history_share)
    owner, at = _first_attempts(dataset, students, cut)
    # The cut falls within the attempts at one exercise, whose retries are no choice of a tutor.
    current = dataset.exercise[dataset.offsets[students] + cut - 1]
    known = offered[dataset.exercise[at]] & (dataset.exercise[at] != current[owner])
    owner, at = owner[known], at[known]
    kept = np.bincount(owner, minlength=len(students)) > 1
    begin = dataset.offsets[students[kept]]
    return Slates(
        students[kept],
        sequences.latest(dataset, begin, begin + cut[kept], rule.shown),
        _rows(owner, dataset.exercise[at], len(students), -1)[kept],
        _rows(owner, ~dataset.correct[at], len(students), False)[kept],
        None,
    )


def _chunks(
    dataset: Dataset, students: np.ndarray, curriculum: Curriculum, length: int
) -> tuple[Slates, np.ndarray]:
    """Each chunk offers one random exercise of each concept in it. Also gives their lengths."""
    counts = -(-dataset.lengths[students] // length)
    student = np.repeat(students, counts)
    begin = dataset.offsets[student] + length * sequences.ranks(counts)
    end = np.minimum(begin + length, dataset.offsets[student + 1])
    history = sequences.latest(dataset, begin, end, length)
    row, step, slot = np.nonzero(history.mask[..., None] & (history.concepts >= 0))
    row, concept = np.unique([row, history.concepts[row, step, slot]], axis=1)
    row, concept = (x[curriculum.teachable[concept]] for x in (row, concept))
    drawn = np.random.default_rng(0).integers(
        *(curriculum.concept_offsets[concept + i] for i in (0, 1))
    )
    row, exercise = np.unique([row, curriculum.by_concept[drawn]], axis=1)
    candidates = _rows(row, exercise.astype(np.int32), len(student), -1)
    return Slates(student, history, candidates, candidates < -1, None), end - begin


def _first_attempts(
    dataset: Dataset, students: np.ndarray, skipped: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The place in `students` and the position of each first attempt after the `skipped` answers.

    They are ordered by student, then by exercise.
    """
    lengths = dataset.lengths[students]
    owner, at = np.repeat(np.arange(len(students)), lengths), dataset.answers_of(students)
    later = sequences.ranks(lengths) >= skipped[owner]
    owner, at = owner[later], at[later]
    first = np.unique(owner * len(dataset.exercise_ids) + dataset.exercise[at], return_index=True)[
        1
    ]
    return owner[first], at[first]


def _rows(owner: np.ndarray, values: np.ndarray, count: int, padding: int) -> np.ndarray:
    """`values`, grouped by an ascending `owner`, as `[count, M]`."""
    sizes = np.bincount(owner, minlength=count)
    rows = np.full((count, sizes.max(initial=1)), padding, values.dtype)
    rows[owner, sequences.ranks(sizes)] = values
    return rows
