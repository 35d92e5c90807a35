"""Refuses recognised columns that do not give the order of a user's answers after all."""

import re

import numpy as np

from jaxtutor.data.assemble import Log
from jaxtutor.errors import UserError

_EXAMINED_ROWS = 200_000


def refuse_durations(origin: str, log: Log) -> None:
    """A "time" of small numbers may be the time taken, and sorting by it would shuffle the log."""
    time, header, ids = log.rows.numbers.get("time"), log.columns.get("time", ""), log.rows.ids
    if time is None or np.nanmax(time) > 1e8 or re.search("(?i)stamp|^ts$", header):
        return
    student = ids["student"].codes
    order = np.argsort(student, kind="stable")
    steps = np.diff(time[order])[np.diff(student[order]) == 0]
    if min((steps < 0).sum(), (steps > 0).sum()) <= len(steps) / 50:
        return
    # A count of steps, once sorted, rises evenly from one answer to the next.
    order = np.lexsort((time, student))
    item = (ids.get("exercise") or ids.get("concept") or ids["student"]).codes[order]
    gaps = np.diff(time[order])
    gaps = gaps[(np.diff(student[order]) == 0) & ((gaps != 0) | (np.diff(item) != 0))]
    if not np.median(gaps) > 0 or np.mean(gaps == np.median(gaps)) < 0.8:
        raise UserError(
            f"{origin}: the column {header!r} goes up and down, so it may be the time taken and "
            f"not when an answer was given. Sort by it with --columns='time={header}', or keep "
            "the file's order with --columns=time="
        )


def refuse_restarts(origin: str, log: Log) -> None:
    """An "order" that starts again with each quiz would interleave the quizzes."""
    numbers, ids = log.rows.numbers, log.rows.ids
    item = ids.get("exercise") or ids.get("concept")
    if "order" not in numbers or item is None:
        return
    place, student = numbers["order"][:_EXAMINED_ROWS], ids["student"].codes[:_EXAMINED_ROWS]
    time = numbers["time"][:_EXAMINED_ROWS] if "time" in numbers else np.zeros(len(place))
    in_file = np.lexsort((time, student))
    if np.array_equal(in_file, by_place := np.lexsort((place, time, student))):
        return
    tied = np.logical_and.reduce([np.diff(key[by_place]) == 0 for key in (place, time, student)])
    clash = tied & (np.diff(item.codes[by_place]) != 0)
    if "exercise" not in ids:  # The rows of one answer differ in concept, but never in result.
        clash &= np.diff(numbers["correct"][by_place]) != 0
    if clash.any():
        row, header = by_place[clash.argmax()], log.columns["order"]
        raise UserError(
            f"{origin}: student {ids['student'].values[student[row]]!r} has different answers at "
            f"{header} {place[row]:g}, so that column may start again with each quiz. Sort by it "
            f"with --columns='order={header}', or keep the file's order with --columns=order="
        )
