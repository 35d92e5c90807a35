"""The user's optional tables: a Q-matrix, prerequisites, a hierarchy and concept text."""

from collections.abc import Collection, Sequence
from pathlib import Path

from jaxtutor.data.assemble import Log
from jaxtutor.data.concepts import split_lists
from jaxtutor.data.readers.exported import unshield
from jaxtutor.data.readers.own import HEADERS
from jaxtutor.data.source import Source
from jaxtutor.data.structure import ancestors
from jaxtutor.data.tables import Table, names, open_table
from jaxtutor.errors import UserError

OPTIONS = ("q_matrix", "prerequisites", "hierarchy", "concept_text")
_CONCEPT = ["concept", *HEADERS["concept"], "id"]
_EARLIER = names("prerequisite prerequisites prerequisiteid prereq requires from source earlier")
_LATER = _CONCEPT + names("to target later dependent name")
_CHILD = _CONCEPT + names("child childid name")
_PARENT = names("parent parentid parentconcept parentname group category unit chapter topic")
_TEXT = names("text description name title label") + HEADERS["concept_name"]


def apply(log: Log, source: Source, origin: str) -> None:
    """Puts what the files say in place of what the log or its publisher did."""
    structure, ids = log.structure, log.rows.ids
    if source.q_matrix:
        exercises = set(ids["exercise"].values) if "exercise" in ids else set()
        structure.q_matrix = _q_matrix(source.q_matrix, source, exercises)
    if not (source.prerequisites or source.hierarchy or source.concept_text):
        return
    concepts = {name for members in log.members(origin) for name in members}
    if path := source.prerequisites:
        pairs = _pairs(_open(path, source, _EARLIER + _LATER), _EARLIER, _LATER, concepts)
        lists = [[cell] if cell in concepts else _listed(cell, concepts) for cell, _ in pairs]
        structure.prerequisites = [
            (earlier, later)
            for (_, later), listed in zip(pairs, lists, strict=True)
            for earlier in listed
            if earlier and later
        ]
    if path := source.hierarchy:
        parent_of: dict[str, str] = {}
        for child, parent in _pairs(
            _open(path, source, _CHILD + _PARENT), _CHILD, _PARENT, concepts
        ):
            if parent and parent_of.setdefault(child, parent) != parent:
                raise UserError(
                    f"{path}: {child!r} has two parents, {parent_of[child]!r} and {parent!r}."
                )
        parent_of = {c: p for c, p in parent_of.items() if p not in (c, "NULL", "null", "NA")}
        structure.paths = {concept: ancestors(parent_of, concept) for concept in concepts}
    if path := source.concept_text:
        table = _open(path, source, _CONCEPT + _TEXT)
        structure.concept_names |= dict(_pairs(table, _CONCEPT, _TEXT, concepts))


def _open(path: str, source: Source, headers: Collection[str]) -> Table:
    return open_table(Path(path).expanduser(), source, headers)


def _listed(cell: str, concepts: set[str]) -> list[str]:
    """A cell of several prerequisites, split wherever that yields known concepts."""
    splits = (split_lists([cell], separator, "")[0] for separator in ("none", ";", "|", ","))
    return max(splits, key=lambda split: len(concepts.intersection(split)))


def _pairs(
    table: Table, first: Sequence[str], second: Sequence[str], known: set[str]
) -> list[tuple[str, str]]:
    """Two columns, found by name. A table of just two may have no header, and is read in order."""
    left = table.first_of(first)
    right = table.first_of(second, [left])
    if left is not None and right is not None:
        rows = table.records(left, right)
    elif len(table.header) == 2 and known.intersection(table.header):
        rows = [tuple(table.header), *table.records(0, 1)]
    else:
        raise table.missing(f"the columns {first[0]} and {second[0]} were not both found")
    rows = [tuple(cell if cell in known else unshield(cell) for cell in row) for row in rows]
    if rows and not any(known.intersection(row) for row in rows):
        raise UserError(
            f"{table.origin}: no row names an id of the log. It has {rows[0][0]!r}, and the log "
            f"has {min(known, default='none')!r}."
        )
    return [(a, b) for a, b in rows]


def _q_matrix(path: str, source: Source, exercises: set[str]) -> dict[str, list[str]]:
    """A row per exercise and concept, a list in a cell, or a 0/1 column per concept."""
    exercise = ["exercise", *HEADERS["exercise"], "id"]
    table = _open(path, source, exercise + _CONCEPT)
    q_matrix: dict[str, list[str]] = {}
    if table.first_of(HEADERS["concept"]) is not None or len(table.header) == 2:
        pairs = _pairs(table, exercise, _CONCEPT, exercises)
        lists = split_lists([cell for _, cell in pairs], source.concept_separator, path)
        for (name, _), concepts in zip(pairs, lists, strict=True):
            q_matrix.setdefault(name, []).extend(concepts)
        return q_matrix
    first = table.first_of(exercise) or 0
    others = [position for position, name in enumerate(table.header) if name and position != first]
    for name, *marks in table.records(first, *others):
        for position, mark in zip(others, marks, strict=True):
            if mark.lower() in ("1", "1.0", "1,0", "true", "x"):
                q_matrix.setdefault(name, []).append(table.header[position])
            elif mark.lower() not in ("", "0", "0.0", "0,0", "false"):
                raise table.missing(
                    f"no concept column, and {mark!r} for exercise {name!r} is not the 0 or 1 of "
                    "a table with a column per concept"
                )
    return q_matrix
