"""Decides which reader a file or folder needs, and which files that reader will open."""

import collections
import dataclasses
import fnmatch
import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from jaxtutor.data import limits, text
from jaxtutor.data.assemble import Log
from jaxtutor.data.catalog import PUBLISHED
from jaxtutor.data.opening import PARQUET, WORKBOOKS, open_table
from jaxtutor.data.readers import ednet, exported, lines, own, publishers, pykt
from jaxtutor.data.source import Source
from jaxtutor.data.table import Table, key
from jaxtutor.errors import UserError

_LAYOUTS = (exported.LAYOUT, *publishers.LAYOUTS)
_HEADERS = (
    *own.ALL_HEADERS,
    *ednet.HEADERS,
    *pykt.HEADERS,
    *(name for layout in _LAYOUTS for name in layout.headers),
)
_BINARY = (*PARQUET, *WORKBOOKS)
_TABLES = (".csv", ".tsv", ".txt", ".gz", *_BINARY)
_NEARBY = (".", "metadata", "contents", "../metadata", "../contents", "../EdNet-Contents/contents")
_EDNET_FILE = re.compile(r"u\d+\.csv")
_SPLIT_FILES = [
    rf".*{part}\.(csv|txt)" for part in ("test[1-5]", "(train|test)", "(train|valid|test)1?")
]
_DEPTH = 4


@dataclasses.dataclass(frozen=True)
class Plan:
    files: Sequence[str | Path]
    read: Callable[[], Log]


def plan_frame(frame: pd.DataFrame, source: Source) -> Plan:
    return _plan_tables([open_table(frame, source, ())], [], source)


def plan_file(path: Path, source: Source) -> Plan:
    if path.suffix.lower() == ".zip" or ".tar" in path.suffixes:
        raise UserError(f"{path} is an archive. Unpack it, and give the file or folder inside.")
    if path.suffix.lower() not in _BINARY and _in_lines(path, source):
        return _plan_lines([path], source)
    table = _open(path, source)
    if not source.columns and pykt.fits(table):
        return _plan_pykt([path], source)
    if not source.columns and set(table.keys) >= set(map(key, ednet.HEADERS)):
        return _plan_ednet([str(path)], source)
    return _plan_tables([table], [path], source)


def plan_folder(folder: Path, source: Source, name: str | None = None) -> Plan | None:
    """For the one data set under `folder`, or None. A `name` rules out other publishers."""
    listing, students = _list(folder)
    plans: dict[Path, Callable[[], Plan]] = {}
    if students:
        plans[Path(students[0]).parent] = functools.partial(_plan_ednet, students, source)
    for place, names in listing.items():
        for fold_files in _SPLIT_FILES:
            files = [place / n for n in names if re.fullmatch(fold_files, n)]
            if _whole_split(files) and _in_lines(files[0], source):
                plans.setdefault(place, functools.partial(_plan_lines, files, source))
    for pair in pykt.FILE_PAIRS:
        for place, names in listing.items():
            if set(pair) <= set(names):
                home = place.parent if place.name in pykt.LEVELS else place
                files = [place / n for n in pair]
                plans.setdefault(home, functools.partial(_plan_pykt, files, source))
    for published in [PUBLISHED[name]] if name else PUBLISHED.values():
        for pattern in published.logs:
            found = {place: _matching(names, pattern) for place, names in listing.items()}
            if found := {place: names for place, names in found.items() if names}:
                for place, names in found.items():
                    files = [place / n for n in (names if "student_log" in pattern else names[:1])]
                    plans.setdefault(place, functools.partial(_plan_published, files, source))
                break
    if not plans and not name:
        names = [n for n in listing[folder] if n.lower().endswith(_TABLES)]
        names = [exported.ANSWERS] if exported.ANSWERS in names else names
        plans = {folder / n: functools.partial(plan_file, folder / n, source) for n in names}
    if len(plans) > 1:
        shown = ", ".join(sorted(str(place.relative_to(folder)) for place in plans)[:8])
        raise UserError(f"{folder} holds several possible logs ({shown}). Give the path of one.")
    return next(iter(plans.values()))() if plans else None


def _list(folder: Path) -> tuple[dict[Path, list[str]], list[str]]:
    """File names by folder, a few levels down, and apart from them EdNet's student files."""
    listing, students, total = collections.defaultdict(list), [], 0
    for place, folders, names in os.walk(folder, followlinks=True):
        deep = len(Path(place).relative_to(folder).parts) >= _DEPTH
        folders[:] = [] if deep else sorted(f for f in folders if not f.startswith((".", "__")))
        total += len(names) + len(folders)
        if total > limits.MAX_FOLDER_FILES:
            raise UserError(f"{folder} holds more than {limits.MAX_FOLDER_FILES:,} files.")
        names = sorted(sorted(n for n in names if not n.startswith((".", "~$"))), key=len)
        students += [os.path.join(place, n) for n in names if _EDNET_FILE.fullmatch(n)]
        listing[Path(place)] = [n for n in names if not _EDNET_FILE.fullmatch(n)]
    return listing, students


def _matching(names: list[str], pattern: str) -> list[str]:
    return [n for n in names if fnmatch.fnmatch(n.lower().removesuffix(".gz"), pattern.lower())]


def _whole_split(files: list[Path]) -> bool:
    """Five folds, or one training file and one test file with perhaps a validation file."""
    kinds = sorted(re.findall("train|valid|test", file.name)[-1] for file in files)
    return kinds in (["test"] * 5, ["test", "train"], ["test", "train", "valid"])


def _in_lines(path: Path, source: Source) -> bool:
    return lines.find_format(text.sample(path, source.encoding)[0]) is not None


def _open(path: Path, source: Source) -> Table:
    return open_table(path, source, (*_HEADERS, *own.parse_columns(source.columns).values()))


def _beside(
    files: Sequence[str | Path], needs: Sequence[str], extras: Sequence[str]
) -> dict[str, Path]:
    """The publisher's other files, where its archive puts them."""
    found = {}
    for name in (*needs, *extras):
        places = (Path(files[0]).parent / near / name for near in (_NEARBY if files else ()))
        if path := next((place for place in places if place.is_file()), None):
            found[name] = path
        elif name in needs:
            raise UserError(
                f"{files[0] if files else 'DataFrame'} needs the publisher's {name}. Put it beside "
                "the file, or in a metadata or contents folder beside the file's own folder."
            )
    return found


def _plan_published(files: list[Path], source: Source) -> Plan:
    return _plan_tables([_open(path, source) for path in files], files, source)


def _plan_tables(tables: list[Table], files: list[Path], source: Source) -> Plan:
    chosen = own.parse_columns(source.columns)
    fitting = [layout for layout in _LAYOUTS if layout.fits(tables[0])]
    layout = fitting[0] if fitting else own.layout(tables[0], chosen)
    parts = [(table, own.positions(table, chosen, layout.positions(table))) for table in tables]
    beside = _beside(files, layout.needs, layout.extras)
    return Plan([*files, *beside.values()], lambda: layout.read(parts, beside, source))


def _plan_lines(files: list[Path], source: Source) -> Plan:
    beside = _beside(files, (), list(lines.ID_MAPS.values()))
    id_maps = {role: beside[name] for role, name in lines.ID_MAPS.items() if name in beside}
    read = functools.partial(lines.read, files, id_maps, source, _origin(files))
    return Plan([*files, *beside.values()], read)


def _plan_pykt(files: list[Path], source: Source) -> Plan:
    beside = _beside(files, (), pykt.EXTRAS)
    read = functools.partial(pykt.read, files, beside, source, _origin(files))
    return Plan([*files, *beside.values()], read)


def _plan_ednet(files: list[str], source: Source) -> Plan:
    questions = _beside(files, [ednet.QUESTIONS], ())[ednet.QUESTIONS]
    chosen = ednet.sample(files, source)

    def read() -> Log:
        log = ednet.read(chosen, questions, source, _origin(files))
        log.rows.note("files not opened: student outside the sample", len(files) - len(chosen))
        return log

    return Plan([*chosen, questions], read)


def _origin(files: Sequence[str | Path]) -> str:
    return str(files[0] if len(files) == 1 else Path(files[0]).parent)
