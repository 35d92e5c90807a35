"""Tells rows that expand one answer, a concept each, from retries."""

import numpy as np

from jaxtutor.data.rows import Rows

_MIN_EXPANDED_SHARE = 0.01
_MIN_AGREEING_TIES = 20


def first_rows(rows: Rows, cell: np.ndarray, mode: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows that continue an answer, and the row where that answer began, both `[M]`.

    `rows` are sorted by student and time, and `cell` `[N]` numbers their concept cells. `mode` is
    one of `--merge_rows`, or `ids` to trust the answer ids and nothing else.
    """
    nothing = np.zeros(0, np.int64), np.zeros(0, np.int64)
    if mode == "never":
        return nothing
    student, correct = rows.ids["student"].codes, rows.numbers["correct"]
    exercise = rows.ids["exercise"].codes if "exercise" in rows.ids else None
    time = rows.numbers.get("time")
    if "answer_id" in rows.ids:
        answer = rows.ids["answer_id"].codes
        index = np.flatnonzero((np.bincount(answer + 1)[answer + 1] > 1) & (answer >= 0))
        keys = [student, answer, correct] + ([] if exercise is None else [exercise])
        keys = [key[index] for key in keys]
        if time is not None:  # A concept's row at a later time is a retry, whatever its id.
            order, start = _groups([*keys, cell[index]])
            moment = _runs(time[index[order]])
            keys.append((moment - moment[start])[np.argsort(order)])
        found = _continuing(index, keys)
        if len(found[0]):  # Ids that never repeat only number the rows.
            return found
    if mode == "ids":
        return nothing

    if exercise is None:
        if time is None:
            return nothing
        block = _runs(student, time)
        index = np.flatnonzero(np.bincount(block)[block] > 1)
        # Without exercises, ties could be a quiz handed in at once, whose answers would differ.
        ties = len(np.unique(block[index]))
        agree = _runs(student, time, correct)[-1] == block[-1] and ties >= _MIN_AGREEING_TIES
        if mode == "auto" and not agree:
            return nothing
        keys = [block[index], correct[index]]
    else:
        some_cell = np.zeros(exercise.max() + 1, cell.dtype)
        some_cell[exercise] = cell
        varies = np.zeros(len(some_cell), bool)
        varies[exercise[cell != some_cell[exercise]]] = True
        index = np.flatnonzero(varies[exercise])
        if not len(index):
            return nothing
        block = _runs(student, exercise, correct) if time is None else _runs(student, time)
        keys = [block[index], exercise[index], correct[index]]
    # A concept's second row in a block belongs to the second answer, which is a retry.
    order, start = _groups([*keys, cell[index]])
    attempt = np.zeros(len(index), np.int64)
    attempt[order] = np.arange(len(index)) - start
    found = _continuing(index, [*keys, attempt])
    # Where exercises are retagged from row to row, a few retries look expanded by chance.
    if mode == "auto" and time is None and len(found[0]) < _MIN_EXPANDED_SHARE * len(index):
        return nothing
    return found


def _runs(*keys: np.ndarray) -> np.ndarray:
    """Numbers each stretch of rows over which no key changes, `[N]`."""
    changed = np.zeros(len(keys[0]), bool)
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return np.cumsum(changed)


def _groups(keys: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A stable order that brings equal keys together, and where each place's group starts."""
    order = np.lexsort(keys[::-1])
    run = _runs(*(key[order] for key in keys))
    return order, np.flatnonzero(np.diff(run, prepend=-1))[run]


def _continuing(index: np.ndarray, keys: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    order, start = _groups(keys)
    later = start != np.arange(len(index))
    return index[order[later]], index[order[start[later]]]
