"""Lays a `Dataset` out as arrays: one stream, packed rows, or fixed-length windows."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxtutor.base import Curriculum, Interactions
from jaxtutor.data.dataset import Dataset


def curriculum(dataset: Dataset, students: np.ndarray) -> Curriculum:
    """What the answers of `students`, and no others, say of each exercise and concept."""
    at, sets = dataset.answers_of(students), dataset.concept_sets
    exercise, used, correct = dataset.exercise[at], dataset.concept_set[at], dataset.correct[at]
    count, shape = dataset.num_concepts, (len(dataset.exercise_ids), len(sets))
    uses = sparse.csr_array((np.ones(len(at), np.float32), (exercise, used)), shape)
    attempts, concepts = uses.sum(1), sets[uses.argmax(1)]
    concepts[attempts == 0] = np.where(np.arange(sets.shape[1]), -1, 0)
    owner, slot = np.nonzero((concepts >= 0) & (attempts > 0)[:, None])
    order = np.argsort(concepts[owner, slot], kind="stable")
    offsets = concepts[owner, slot][order].searchsorted(np.arange(count + 1))
    concept_attempts, concept_right = np.array(dataset.concept_counts(at), np.float32)
    return Curriculum(
        num_concepts=count,
        num_exercises=shape[0],
        concepts=concepts,
        attempts=attempts,
        right=np.bincount(exercise, correct, shape[0]).astype(np.float32),
        concept_attempts=concept_attempts,
        concept_right=concept_right,
        by_concept=np.pad(owner[order], (0, concepts.size - len(order))).astype(np.int32),
        concept_offsets=offsets.astype(np.int32),
        timed=dataset.time is not None,
    )


def gather(dataset: Dataset, positions: np.ndarray) -> Interactions:
    """The answers at `positions`, of any shape; -1 is padding."""
    mask, at = positions >= 0, np.maximum(positions, 0)
    first = np.zeros(len(dataset.correct) + 1, bool)
    first[dataset.offsets] = True
    concepts = dataset.concept_sets[dataset.concept_set[at]]
    fields = dataset.exercise[at], concepts, dataset.correct[at] & mask, first[at] & mask, mask
    gap = np.ones(at.shape, np.float32)
    if dataset.time is not None:
        gap[:] = np.where(first[at], 60, dataset.time[at] - dataset.time[at - 1]).clip(0) / 60
    return Interactions(*fields, gap)


def latest(dataset: Dataset, begin: np.ndarray, end: np.ndarray, length: int) -> Interactions:
    """The last answers between positions `begin` and `end` `[N]`: `[N, length]`, padding first."""
    at = end[:, None] - length + np.arange(length)
    found = gather(dataset, np.where(at >= begin[:, None], at, -1))
    return found.replace(first=found.mask & (found.mask.cumsum(1) == 1))


def stream(dataset: Dataset, students: np.ndarray) -> Interactions:
    """Every answer of `students`, one student after another, `[A]`."""
    return gather(dataset, dataset.answers_of(students))


def packed_positions(dataset: Dataset, students: np.ndarray, max_rows: int = 64) -> np.ndarray:
    """Whole logs, several to a row, as positions `[N, T]` with little padding."""
    lengths = dataset.lengths[students]
    rows = int(np.clip(-(-lengths.sum() // lengths.max()), 1, max_rows))
    filled = [(0, row) for row in range(rows)]
    members: list[list[int]] = [[] for _ in range(rows)]
    for index in np.argsort(-lengths, kind="stable"):
        used, row = filled[0]
        members[row].append(students[index])
        heapq.heapreplace(filled, (used + lengths[index], row))
    positions = np.full((rows, max(filled)[0]), -1)
    for row, group in enumerate(members):
        answers = dataset.answers_of(np.array(group, int))
        positions[row, : len(answers)] = answers
    return positions


def overlapping(
    dataset: Dataset, students: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Whole logs as positions `[N, length]`, each row starting half a row after the last.

    The mask `[N, length]` marks each answer once, in the row that shows most of its past.
    """
    stride, lengths = length // 2, dataset.lengths[students]
    counts = 1 + -(-(lengths - length).clip(0) // stride)
    rank = ranks(counts)[:, None]
    step = rank * stride + np.arange(length)
    inside = step < np.repeat(lengths, counts)[:, None]
    positions = np.where(inside, np.repeat(dataset.offsets[students], counts)[:, None] + step, -1)
    return positions, inside & ((rank == 0) | (np.arange(length) >= length - stride))


def ranks(counts: np.ndarray) -> np.ndarray:
    """0 to `count - 1` for each of `counts`, one after another."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


class Windows(NamedTuple):
    """Consecutive full windows from the start of each log, in log order."""

    positions: np.ndarray  # [N, T]
    student: np.ndarray  # [N]
    rank: np.ndarray  # [N] 0 for a student's first window


def windows(
    dataset: Dataset, students: np.ndarray, horizon: int, each: int | None = None
) -> Windows:
    """Cuts logs into windows, at most `each` a student.

    A shorter remainder is censored, not finished, so it is left out.
    """
    counts = (dataset.lengths[students] // horizon).clip(0, each)
    student = np.repeat(students, counts)
    rank = ranks(counts)
    begin = dataset.offsets[student] + rank * horizon
    return Windows(begin[:, None] + np.arange(horizon), student, rank)


def windows_each(dataset: Dataset, students: np.ndarray, horizon: int, limit: int) -> int:
    """The most windows a student may give if all are to fit in `limit`. Nobody is left out."""
    having = np.cumsum(np.bincount(dataset.lengths[students] // horizon)[:0:-1])[::-1]
    return max(1, int(np.sum(np.cumsum(having) <= limit)))


def sample_students(students: np.ndarray, sizes: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """All `students`, or random ones until their `sizes` reach `limit`. A limit of 0 means all."""
    if not limit:
        return students
    order = np.random.default_rng(seed).permutation(len(students))
    return np.sort(students[order[np.cumsum(sizes[order]) - sizes[order] < limit]])


def logged_actions(dataset: Dataset, seed: int) -> np.ndarray:
    """The concept taught at each answer, `[A]`: one member of its set, drawn by `seed`."""
    sizes = (dataset.concept_sets >= 0).sum(1)[dataset.concept_set]
    draws = np.random.default_rng(seed).random(len(sizes))
    return dataset.concept_sets[dataset.concept_set, (draws * sizes).astype(int)]


def transition_counts(dataset: Dataset, students: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """How often each of `actions` `[A]` follows each other, `[C + 1, C]`; row -1 counts starts."""
    count, taken = dataset.num_concepts, actions[dataset.answers_of(students)].astype(np.int64)
    latest, lengths = np.roll(taken, 1), dataset.lengths[students]
    latest[np.cumsum(lengths) - lengths] = count
    pairs = np.bincount(latest * count + taken, minlength=(count + 1) * count)
    return pairs.reshape(count + 1, count).astype(np.float32)
