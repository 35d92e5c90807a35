"""The result folder: `config.json`, CSV tables and `report.html`."""

import contextlib
import dataclasses
import importlib.metadata
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
from tqdm import tqdm

import jaxtutor
from jaxtutor import settings
from jaxtutor.data.dataset import Dataset
from jaxtutor.data.readers.exported import shield
from jaxtutor.errors import UserError
from jaxtutor.files import PARTIAL, write_whole

RESULT_FORMAT = 1
Tables = dict[str, pd.DataFrame]
_RECORD, _LOCK = "config.json", ".lock"


def say(message: str) -> None:
    """Progress goes to standard error, which leaves standard output to the result."""
    tqdm.write(message, sys.stderr)


def announce(device: str) -> str:
    """Says where a study runs, and why it starts slowly. Gives `device` back, for its record."""
    say(f"Device: {device}. Each stage compiles once before it runs.")
    return device


def tidy(dataset: Dataset, rows: Any) -> pd.DataFrame:
    """A table of `rows` about one data set, which it names and marks if synthetic."""
    table = pd.DataFrame(rows).reset_index(drop=True)
    table.insert(0, "dataset", dataset.name)
    return table.assign(synthetic=dataset.synthetic)


def join(parts: Sequence[Tables]) -> Tables:
    """Stacks the tables that share a name."""
    named = {name: [p[name] for p in parts if name in p] for part in parts for name in part}
    return {
        name: pd.concat([t for t in tables if len(t)] or tables[:1], ignore_index=True)
        for name, tables in named.items()
    }


@dataclasses.dataclass
class Run:
    """An open result folder. With no folder, nothing is written."""

    folder: Path | None
    record: dict[str, Any]
    _written: set[str] = dataclasses.field(default_factory=set)

    def write(
        self,
        tables: Mapping[str, pd.DataFrame],
        page: str | None = None,
        others: Mapping[str, str | bytes] | None = None,
        alone: bool = False,
    ) -> None:
        """Saves each table as `<name>.csv`, the page as `report.html`, and `others` by name.

        With `alone`, whatever an earlier call wrote besides these is set aside.
        """
        if self.folder is None:
            return
        files = _encode(tables, ({"report.html": page} if page else {}) | dict(others or {}))
        stale = {*self.record["files"]} - files.keys() if alone else set()
        self.record["files"] = sorted({*self.record["files"], *files} - stale)
        # The record must never name a file of the user's, so those move first.
        _set_aside(self.folder, _differing(self.folder, files) - self._written | stale)
        self.save_record()
        for name, content in files.items():
            write_whole(self.folder / name, content)
        self._written |= files.keys()
        say(f"Report: {self.folder / 'report.html'}" if page else f"Saved in {self.folder}.")

    def save_record(self) -> None:
        if self.folder is not None:
            write_whole(
                self.folder / _RECORD, json.dumps(self.record, indent=2, ensure_ascii=False)
            )


@contextlib.contextmanager
def open_run(
    out: Path | str | None,
    command: str,
    config: Any,
    datasets: Sequence[Dataset],
    device: str,
    plugins: Mapping[str, str] | None = None,
) -> Iterator[Run]:
    """Claims `out` for this run. Results of any other run move to `earlier/`; none is lost.

    `plugins` holds a hash of each function that the user supplied.
    """
    libraries = {n: importlib.metadata.version(n) for n in ("jax", "flax", "optax", "numpy")}
    identity = {
        "command": command,
        "settings": settings.flatten(config),
        "data": {d.name: {"hash": d.fingerprint, "synthetic": d.synthetic} for d in datasets},
        "plugins": plugins or {},
        "versions": {"jaxtutor": jaxtutor.__version__, **libraries},
        "device": device,
    }
    plain = json.loads(json.dumps(identity, default=_plain))
    record = {"jaxtutor_format": RESULT_FORMAT, **plain, "files": []}
    if out is None:
        yield Run(None, record)
        return
    folder = Path(out)
    _earlier_record(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"Another run is using {folder}. Wait, or choose another --out.") from None
    with lock:
        if earlier := _earlier_record(folder):
            if all(earlier.get(key) == record[key] for key in identity):
                record["files"] = earlier["files"]
            elif earlier["files"]:
                _set_aside(folder, earlier["files"], earlier)
        run = Run(folder, record)
        run.save_record()
        yield run


def save_view(folder: Path, name: str, table: pd.DataFrame, figures: Sequence[bytes] = ()) -> None:
    """Saves `<name>.csv` and `<name>_<number>.svg`. Any others of that name move to `earlier/`."""
    files = _encode({name: table}, {f"{name}_{n}.svg": svg for n, svg in enumerate(figures, 1)})
    stale = {path.name for path in folder.glob(f"{name}_[0-9]*.svg")} - files.keys()
    folder.mkdir(parents=True, exist_ok=True)
    _set_aside(folder, _differing(folder, files) | stale)
    for file, content in files.items():
        write_whole(folder / file, content)


def _encode(
    tables: Mapping[str, pd.DataFrame], others: Mapping[str, str | bytes]
) -> dict[str, bytes]:
    def encoded(name: str, text: str) -> bytes:
        marked = name.endswith(".csv") and not text.isascii()  # or Excel garbles it
        return text.encode("utf-8-sig" if marked else "utf-8")

    files = {**{f"{name}.csv": _csv(table) for name, table in tables.items()}, **others}
    return {name: encoded(name, x) if isinstance(x, str) else x for name, x in files.items()}


def _differing(folder: Path, files: Mapping[str, bytes]) -> set[str]:
    """The names under which writing `files` would destroy something."""
    paths = (folder / name for name in files)
    return {p.name for p in paths if p.is_dir() or (p.exists() and p.read_bytes() != files[p.name])}


def _csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = {
        name: column.map({x: shield(x) if isinstance(x, str) else x for x in column.unique()})
        for name, column in texts.items()
    }
    shielded = table.assign(**safe).rename(columns=lambda name: shield(str(name)))
    return shielded.to_csv(index=False, float_format="%.6g")


def _plain(value: Any) -> str:
    return str(value) if isinstance(value, Path) else f"<{type(value).__name__}>"


def _earlier_record(folder: Path) -> dict[str, Any] | None:
    """The folder's record, or None if it is empty. Anyone else's folder is refused."""
    ours = {folder / _LOCK, *folder.glob(f".*{PARTIAL}")}  # all that a very early kill leaves
    if not folder.exists() or (folder.is_dir() and ours.issuperset(folder.iterdir())):
        return None
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads((folder / _RECORD).read_text("utf-8"))
        if record["jaxtutor_format"] <= RESULT_FORMAT:
            return record
    raise UserError(f"{folder} holds files that this version did not write. Choose another --out.")


def _set_aside(folder: Path, names: Iterable[str], record: dict[str, Any] | None = None) -> None:
    paths = [path for name in names if (path := folder / Path(name).name).exists()]
    if not paths:
        return
    number = 1
    while (place := folder / "earlier" / str(number)).exists():
        number += 1
    place.mkdir(parents=True)
    if record:
        write_whole(place / _RECORD, json.dumps(record, indent=2, ensure_ascii=False))
    for path in paths:
        path.rename(place / path.name)
    say(f"Moved earlier results to {place}.")
