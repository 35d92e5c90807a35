"""The user's optional tables: a Q-matrix, graphs, a hierarchy, text, vectors and weights."""

import collections
import dataclasses
import difflib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from jaxtutor.data.assemble import Log
from jaxtutor.data.cells import loose, to_numbers
from jaxtutor.data.concepts import split_lists
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.opening import open_table
from jaxtutor.data.readers.exported import unshield
from jaxtutor.data.readers.own import HEADERS, numbered_concepts
from jaxtutor.data.source import Source
from jaxtutor.data.structure import ancestors
from jaxtutor.data.table import Table, key, names
from jaxtutor.errors import UserError

OPTIONS = ("q_matrix", "prerequisites", "similar", "hierarchy", "concept_text")
_EXERCISE = ["exercise", *HEADERS["exercise"], "id"]
_CONCEPT = ["concept", *HEADERS["concept"], "id"]
EARLIER = names(
    "prerequisite prerequisites prerequisiteid prerequisiteskillid prerequisiteconceptid prereq "
    "prereqid requires from source earlier before"
)
LATER = _CONCEPT + names("to target later after dependent name")
_ONE = _CONCEPT + names("concept1 concepta from source")
_OTHER = names("similar similarto similarconcept related other concept2 conceptb to target")
_CHILD = _CONCEPT + names("child childid name")
_PARENT = names("parent parentid parentconcept parentname group category unit chapter topic")
_PARENT += names("groupid categoryid unitid chapterid topicid")
_TEXT = names("text description name title label") + HEADERS["concept_name"]
_WEIGHT = names("weight weights w importance priority value")
_MARKS = {"true": "1", "x": "1", "false": "0", "": "0"}


class _Ids:
    """The log's ids, as another file may have typed them."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.exact = set(ids)
        self._alike = collections.defaultdict(list)
        for name in sorted(self.exact):
            self._alike[loose(name)].append(name)

    def __contains__(self, name: str) -> bool:
        return self[name] in self.exact

    def __getitem__(self, name: str) -> str:
        """The one id that `name` can mean, else `name` itself."""
        if name in self.exact:
            return name
        alike = self._alike.get(loose(unshield(name)), [])
        return alike[0] if len(alike) == 1 else unshield(name)


def apply(log: Log, source: Source, origin: str) -> None:
    """Puts what the files say in place of what the log or its publisher did."""
    structure, ids = log.structure, log.rows.ids
    if source.q_matrix:
        if "exercise" not in ids:
            raise UserError(f"{origin} has no exercises, so --q_matrix cannot apply to it.")
        structure.q_matrix = _q_matrix(source.q_matrix, source, _Ids(ids["exercise"].values))
    if not (source.prerequisites or source.similar or source.hierarchy or source.concept_text):
        return
    concepts = _Ids(name for members in log.members(origin) for name in members)
    if path := source.prerequisites:
        pairs = _pairs(_open(path, source, EARLIER + LATER), EARLIER, LATER, concepts)
        structure.prerequisites = [
            (earlier, concepts[later])
            for cell, later in pairs
            for earlier in _listed(cell, concepts)
            if earlier and later
        ]
    if path := source.similar:
        pairs = _pairs(_open(path, source, _ONE + _OTHER), _ONE, _OTHER, concepts)
        structure.similarity = {
            (concepts[name], other): 1.0
            for name, cell in pairs
            for other in _listed(cell, concepts)
        }
        if not any(a in concepts and b in concepts for a, b in structure.similarity):
            raise UserError(f"{path}: no row names two concepts of the log.")
    if path := source.hierarchy:
        structure.paths = _hierarchy(_open(path, source, _CHILD + _PARENT), concepts)
    if path := source.concept_text:
        concept = [name for name in _CONCEPT if name not in _TEXT]
        pairs = _pairs(_open(path, source, concept + _TEXT), concept, _TEXT, concepts)
        structure.concept_names |= {concepts[name]: unshield(text) for name, text in pairs}


def read_weights(path: str, dataset: Dataset, source: Source = Source()) -> np.ndarray:
    """A weight `[C]` for each concept, named by id or by name. Those left out weigh 0."""
    place, table = (
        _places(dataset.concept_ids, dataset.concept_titles),
        _open(path, source, _CHILD + _WEIGHT),
    )
    known = _Ids(place)
    rows = _pairs(table, _CHILD + HEADERS["concept_name"], _WEIGHT, known)
    weights = np.full(dataset.num_concepts, np.nan)
    for (name, cell), number in zip(rows, to_numbers(pa.array([r[1] for r in rows])), strict=True):
        if name not in known:
            raise UserError(f"{table.origin}: {name!r} is not a concept of {dataset.name}.")
        if not 0 <= number < np.inf:
            raise UserError(f"{table.origin}: {name!r} weighs {cell!r}. Give a number from 0 up.")
        if weights[place[known[name]]] >= 0:
            raise UserError(f"{table.origin}: {name!r} is listed twice. Keep one of its rows.")
        weights[place[known[name]]] = number
    if not np.nansum(weights):
        raise UserError(f"{table.origin}: every weight is 0.")
    return np.nan_to_num(weights / np.nansum(weights)).astype(np.float32)


def read_vectors(path: str, dataset: Dataset, source: Source = Source()) -> np.ndarray:
    """A vector `[C, D]` for each concept, from rows of its id or name and then `D` numbers."""
    place, headers = (
        _places(dataset.concept_ids, dataset.concept_titles),
        _CHILD + HEADERS["concept_name"],
    )
    known, table = _Ids(place), _open(path, source, headers)
    if (first := table.first_of(headers)) is None:
        raise table.missing("no column is headed concept")
    others = [position for position, name in enumerate(table.header) if name and position != first]
    rows = [row for row in table.records(first, *others) if row[0] in known]
    found = collections.Counter(place[known[row[0]]] for row in rows)
    for index, name in enumerate(dataset.concept_ids.tolist()):
        if found[index] != 1:
            raise UserError(f"{table.origin}: concept {name!r} has {found[index]} rows, not one.")
    ids, *cells = zip(*rows, strict=True)
    columns = []
    for position, column in zip(others, cells, strict=True):
        numbers = to_numbers(pa.array(column))
        bad = ~np.isfinite(numbers)
        if bad.any() and not bad.all():  # a column with no number holds remarks
            raise UserError(
                f"{table.origin}: concept {ids[bad.argmax()]!r} has {column[bad.argmax()]!r} under "
                f"{table.header[position]!r}, which must hold numbers."
            )
        columns += [] if bad.any() else [numbers]
    if not columns:
        raise table.missing("no other column holds numbers")
    return np.stack(columns, 1)[np.argsort(list(found))]


def match_ids(names: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The place of each of `names` among `ids`, however it was retyped, or -1."""
    known, place = _Ids(ids), {name: index for index, name in enumerate(ids)}
    return np.array([place.get(known[name], -1) for name in names], np.int32)


def find_concepts(wanted: Iterable[str], ids: np.ndarray, titles: np.ndarray) -> list[int]:
    """The index of each concept that is `wanted`, by its id or its name. Those are `[C]`."""
    known = _Ids(place := _places(ids, titles))
    for name in (name for name in wanted if name not in known):
        sharing = ", ".join(ids[[loose(title) == loose(name) for title in titles]])
        if sharing:
            raise UserError(f"Several concepts are called {name!r}. Give an id: {sharing}.")
        close = difflib.get_close_matches(name, place, 3)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"One is {titles[0]!r}."
        raise UserError(f"There is no concept {name!r}. {hint}")
    return [place[known[name]] for name in wanted]


def _places(ids: np.ndarray, titles: np.ndarray) -> dict[str, int]:
    """Each concept's index, under its id and under its name if that is unique."""
    uses = collections.Counter(titles)
    place = {name: index for index, name in enumerate(titles) if uses[name] == 1}
    return place | {name: index for index, name in enumerate(ids)}


def _open(path: str, source: Source, headers: Collection[str]) -> Table:
    return open_table(Path(path).expanduser(), dataclasses.replace(source, sheet=None), headers)


def _listed(cell: str, concepts: _Ids) -> list[str]:
    """A cell of prerequisites, split wherever that yields the most known concepts."""
    if cell in concepts:
        return [concepts[cell]]
    splits = (split_lists([cell], separator, "")[0] for separator in ("none", ";", "|", ","))
    best = max(splits, key=lambda split: sum(name in concepts for name in split))
    return [concepts[name] for name in best]


def _pairs(
    table: Table, first: Sequence[str], second: Sequence[str], known: _Ids
) -> list[tuple[str, ...]]:
    """Two columns, found by name. A table of just two may have no header, and is read in order."""
    left = table.first_of(first)
    right = table.first_of(second, [left])
    if left is not None and right is not None:
        rows = table.records(left, right)
    elif len(table.header) == 2 and any(name in known for name in table.header):
        rows = [tuple(table.header), *table.records(0, 1)]
    else:
        raise table.missing(f"the columns {first[0]} and {second[0]} were not both found")
    _require_match(table, [name for row in rows for name in row if name], known)
    return rows


def _require_match(table: Table, cells: list[str], known: _Ids) -> None:
    if not cells:
        raise UserError(f"{table.origin} has no rows.")
    if not any(name in known for name in cells):
        raise UserError(
            f"{table.origin}: no row names an id of the log. It has {cells[0]!r}, and the log has "
            f"{min(known.exact, default='none')!r}."
        )


def _hierarchy(table: Table, concepts: _Ids) -> dict[str, tuple[str, ...]]:
    spellings: dict[str, str] = {}

    def node(name: str) -> str:
        if name in concepts:
            return concepts[name]
        return spellings.setdefault(loose(name), unshield(name))

    parent_of: dict[str, str] = {}
    for cells in _pairs(table, _CHILD, _PARENT, concepts):
        child, parent = map(node, cells)
        if parent not in concepts and loose(parent) in ("", "na", "null", "none"):
            continue
        if parent_of.setdefault(child, parent) != parent:
            raise UserError(
                f"{table.origin}: {child!r} has two parents, {parent_of[child]!r} and {parent!r}."
            )
    # A group may bear the name of one of its own concepts.
    return {
        concept: (*ancestors(parent_of, parent), parent)
        for concept, parent in parent_of.items()
        if concept in concepts.exact
    }


def _q_matrix(path: str, source: Source, exercises: _Ids) -> dict[str, list[str]]:
    """A row per exercise and concept, a list in a cell, or a 0/1 column per concept."""
    table = _open(path, source, _EXERCISE + _CONCEPT)
    q_matrix: dict[str, list[str]] = {}
    _require_labels(table, exercises)
    if table.first_of(HEADERS["concept"]) is not None or len(table.header) == 2:
        columns = [[key(header)] for header in numbered_concepts(table)] or [_CONCEPT]
        pairs = [pair for column in columns for pair in _pairs(table, _EXERCISE, column, exercises)]
        pairs = [(name, cell) for name, cell in pairs if cell]
        lists = split_lists([cell for _, cell in pairs], source.concept_separator, path)
        for (name, _), concepts in zip(pairs, lists, strict=True):
            q_matrix.setdefault(exercises[name], []).extend(concepts)
    else:
        q_matrix = _marked_columns(table, exercises)
    if not any(q_matrix.get(name) for name in exercises.exact):
        raise table.missing("no exercise of the log has a concept here")
    return q_matrix


def _require_labels(table: Table, exercises: _Ids) -> None:
    """In a bare matrix, the marks of the first column or row would pass for ids."""
    if table.first_of(_EXERCISE) is not None:
        return
    marks = {"0", "1", "0.0", "1.0"}
    no_ids = len(exercises.exact) > 2 and {row[0] for row in table.records(0)} <= marks
    no_header = len(table.header) > 2 and table.header[0] in exercises
    if no_ids or no_header:
        raise table.missing(
            "a 0/1 Q-matrix needs a header of concept ids and a first column of exercise ids"
        )


def _marked_columns(table: Table, exercises: _Ids) -> dict[str, list[str]]:
    first = table.first_of(_EXERCISE) or 0
    others = [position for position, name in enumerate(table.header) if name and position != first]
    rows = table.records(first, *others)
    _require_match(table, [row[0] for row in rows], exercises)
    ids, *columns = zip(*(row for row in rows if row[0] in exercises), strict=True)
    q_matrix: dict[str, list[str]] = {}
    for position, cells in zip(others, columns, strict=True):
        marks = to_numbers(pa.array([_MARKS.get(cell.lower(), cell) for cell in cells]))
        bad = (marks != 0) & (marks != 1)
        if np.isnan(marks[np.array(cells) != ""]).all():  # a column of remarks
            continue
        if bad.any():
            raise UserError(
                f"{table.origin}: exercise {ids[bad.argmax()]!r} has {cells[bad.argmax()]!r} under "
                f"{table.header[position]!r}. A column per concept must hold 0 or 1; a column of "
                "concept ids must be headed concept."
            )
        for row in np.flatnonzero(marks):
            q_matrix.setdefault(exercises[ids[row]], []).append(table.header[position])
    return q_matrix
