"""Writes a data set as a plain table, or a generated one in XES3G5M's layout."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxtutor.data.dataset import ALWAYS_TEST, Dataset, deal_folds
from jaxtutor.data.readers import exported, pykt
from jaxtutor.errors import UserError

_PIECE = 200  # positions in a training row of XES3G5M


def write_table(dataset: Dataset, folder: str | Path) -> Path:
    """Writes `answers.csv`, a row per answer, and a table for each part of the structure.

    Returns the path of `answers.csv`, which `read` turns back into the same answers.
    """
    folder = Path(folder)
    path = folder / exported.ANSWERS
    if path.exists():
        with path.open("rb") as file:
            if b"table_format" not in file.readline(1 << 12):
                raise UserError(f"{path} exists and is not an export. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    ids = [str(concept) for concept in dataset.concept_ids]
    cells = [_concept_cell([ids[c] for c in row if c >= 0]) for row in dataset.concept_sets]
    student = np.repeat(np.arange(dataset.num_students, dtype=np.int32), dataset.lengths)
    kind = exported.SYNTHETIC if dataset.synthetic else exported.REAL
    columns = {
        "student": _labelled(student, dataset.student_ids),
        "exercise": _labelled(dataset.exercise, dataset.exercise_ids)
        if dataset.has_exercises
        else None,
        "concepts": _labelled(dataset.concept_set, cells),
        "correct": dataset.correct.view(np.int8),
        "time": dataset.time,
        "action_prob": dataset.action_prob,
        "fold": None if dataset.folds is None else dataset.folds[student],
        "table_format": _labelled(np.zeros(len(student), np.int8), [kind]),
    }
    table = pa.table({name: column for name, column in columns.items() if column is not None})
    partial = folder / f".{path.name}.partial"
    pyarrow.csv.write_csv(table, partial, pyarrow.csv.WriteOptions(batch_size=1 << 16))
    partial.replace(path)

    if dataset.prerequisites is not None:
        edges = [(ids[a], ids[b]) for a, b in dataset.prerequisites]
        _write_rows(folder / "prerequisites.csv", ("prerequisite", "concept"), edges)
    if dataset.parents is not None:
        links = [(ids[c], " > ".join(path)) for c, path in enumerate(dataset.ancestors())]
        _write_rows(folder / "hierarchy.csv", ("concept", "parent"), links)
    if dataset.concept_names is not None:
        texts = zip(ids, dataset.concept_names, strict=True)
        _write_rows(folder / "concept_text.csv", ("concept", "text"), texts)
    return path


def require_generated(dataset: Dataset) -> None:
    if not dataset.synthetic:
        raise UserError(f"{dataset.name} is real. Only generated data may take XES3G5M's layout.")


def write_xes3g5m(dataset: Dataset, folder: str | Path) -> Path:
    """Writes generated students under `folder/XES3G5M`, as the publisher lays out the real ones.

    The layout numbers its ids from 0 and has no place for prerequisites or action probabilities.
    `folder` may be the `data_dir` itself, or its `xes3g5m`. Returns the new folder.
    """
    root = Path(folder) / "XES3G5M"
    mark = root / "metadata" / pykt.SYNTHETIC_MARK
    require_generated(dataset)
    if root.exists() and any(root.iterdir()) and not mark.exists():
        raise UserError(f"{root} holds other data. Choose another folder.")
    for part in ("metadata", *pykt.LEVELS):
        (root / part).mkdir(parents=True, exist_ok=True)
    _write_json(mark, {"version": 1, "generated_as": dataset.name})
    _write_metadata(dataset, root / "metadata")

    folds = np.full(dataset.num_students, ALWAYS_TEST)
    rest = np.setdiff1d(np.arange(dataset.num_students), dataset.split().test)
    folds[rest] = deal_folds(dataset.student_ids[rest])
    sets = dataset.concept_sets
    joined = pa.array(["_".join(map(str, row[row >= 0])) for row in sets])
    widths = (sets >= 0).sum(axis=1)
    for students, test in (
        (rest[np.argsort(folds[rest], kind="stable")], False),
        (dataset.split().test, True),
    ):
        answers = dataset.answers_of(students)
        owner = np.repeat(students, dataset.lengths[students])
        lists = {
            "questions": dataset.exercise[answers],
            "concepts": joined.take(dataset.concept_set[answers]),
            "responses": dataset.correct[answers].view(np.int8),
        }
        if dataset.time is not None:
            lists["timestamps"] = np.round(dataset.time[answers] * 1000).astype(np.int64)
        stem = "test" if test else "train_valid_sequences"
        _write_sequences(
            root / "question_level" / f"{stem}_quelevel.csv", lists, owner, folds, test
        )
        # At the concept level, an answer takes one position for each of its concepts.
        width = widths[dataset.concept_set[answers]]
        answer = np.repeat(np.arange(len(answers)), width)
        slot = np.arange(len(answer)) - np.repeat(np.cumsum(width) - width, width)
        lists = {name: values.take(answer) for name, values in lists.items()}
        lists["concepts"] = sets[dataset.concept_set[answers][answer], slot]
        lists["is_repeat"] = (slot > 0).view(np.int8)
        _write_sequences(root / "kc_level" / f"{stem}.csv", lists, owner[answer], folds, test)
    return root


def _write_sequences(
    path: Path, lists: dict[str, np.ndarray], owner: np.ndarray, folds: np.ndarray, whole: bool
) -> None:
    """A row for each student if `whole`, else for each padded piece. All inputs are `[N]`."""
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    position = np.arange(len(owner)) - np.repeat(first, np.diff(first, append=len(owner)))
    starts = first if whole else np.flatnonzero(position % _PIECE == 0)
    offsets = np.append(starts, len(owner))
    if not whole:
        repeat = {name: lists[name] for name in ("is_repeat",) if name in lists}
        lists = {name: values for name, values in lists.items() if name not in repeat}
        lists |= {"selectmasks": np.ones(len(owner), np.int8), **repeat}
    padding = pc.binary_repeat(",-1", np.zeros_like(starts) if whole else _PIECE - np.diff(offsets))
    columns = {"fold": folds[owner[starts]], "uid": owner[starts]}
    for name, values in lists.items():
        rows = pa.ListArray.from_arrays(offsets.astype(np.int32), pc.cast(values, pa.string()))
        columns[name] = pc.binary_join_element_wise(pc.binary_join(rows, ","), padding, "")
    options = pyarrow.csv.WriteOptions(quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), path, options)


def _write_metadata(dataset: Dataset, folder: Path) -> None:
    names = [str(name) for name in dataset.concept_ids]
    if dataset.concept_names is not None and len(set(dataset.concept_names)) == len(names):
        names = [str(name) for name in dataset.concept_names]
    paths = dataset.ancestors()
    routes = [
        pykt.ROUTE_SEPARATOR.join((*path, name)) for path, name in zip(paths, names, strict=True)
    ]
    nodes = dict.fromkeys([*names, *(node for path in paths for node in path)])
    _write_json(folder / pykt.NODE_NAMES, dict(enumerate(nodes)))
    concepts: dict[int, set[int]] = {}
    for pair in np.unique(dataset.exercise.astype(np.int64) << 32 | dataset.concept_set).tolist():
        row = dataset.concept_sets[pair & 0xFFFFFFFF]
        concepts.setdefault(pair >> 32, set()).update(row[row >= 0].tolist())
    questions = {
        exercise: {
            "content": f"Synthetic exercise {dataset.exercise_ids[exercise]}",
            "kc_routes": [routes[concept] for concept in sorted(members)],
            "answer": [],
            "options": {},
            "analysis": "",
            "type": 0,
        }
        for exercise, members in concepts.items()
    }
    _write_json(folder / pykt.QUESTIONS, questions)


def _concept_cell(concepts: list[str]) -> str:
    plain = len(concepts) == 1 and concepts[0][0] not in "[{"
    return concepts[0] if plain else json.dumps(concepts, ensure_ascii=False)


def _labelled(codes: np.ndarray, labels: Iterable[object]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, [exported.shield(str(text)) for text in labels])


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [header, *([exported.shield(str(c)) for c in row] for row in rows)]
        )


def _write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
