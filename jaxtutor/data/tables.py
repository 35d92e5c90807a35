"""Opens a table of any kind as a header and batches of text cells."""

import codecs
import csv
import dataclasses
import datetime
import functools
import io
import json
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import python_calamine
import tqdm

from jaxtutor.data import limits, text
from jaxtutor.data.cells import mask
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_DELIMITERS = ",\t;| "
_TOP_ROWS = 50  # searched for the header
_BATCH_ROWS = 1 << 18

Columns = dict[int, pa.Array]
Locate = Callable[[int], str]


@dataclasses.dataclass(frozen=True)
class Table:
    origin: str
    header: list[str]
    header_row: int  # from 1
    batches: Callable[[Sequence[int]], Iterator[tuple[Columns, Locate]]]  # for column positions
    num_rows: int | None = None  # where known before reading

    @functools.cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.header]

    def find(self, name: str) -> int | None:
        """The position of the column `name`, however it is cased, spaced or punctuated."""
        found = [i for i, header in enumerate(self.header) if header == name]
        found = found or [i for i, header in enumerate(self.keys) if header == key(name)]
        if len(found) > 1:
            raise UserError(
                f"{self.origin}, row {self.header_row}: {len(found)} columns are named {name!r}. "
                "Rename all but one."
            )
        return found[0] if found else None

    def first_of(self, keys: Sequence[str], taken: Collection[int | None] = ()) -> int | None:
        """The position of the first of `keys` that heads a column not yet `taken`."""
        free = [name for position, name in enumerate(self.keys) if position not in taken]
        return next((self.find(name) for name in keys if name in free), None)

    def require(self, name: str) -> int:
        if (position := self.find(name)) is None:
            raise self.missing(f"no column {name!r}")
        return position

    def missing(self, problem: str, remedy: str = "") -> UserError:
        shown = ", ".join(name[:40] for name in self.header[:20] if name)
        more = ", ..." if len(self.header) > 20 else ""
        return UserError(
            f"{self.origin}, row {self.header_row}: {problem}. The headers are: {shown}{more}. "
            f"{remedy}".rstrip()
        )

    def records(self, *columns: str | int) -> list[tuple[str, ...]]:
        """Every row of a small table, as the trimmed cells of `columns`."""
        positions = [c if isinstance(c, int) else self.require(c) for c in columns]
        records: list[tuple[str, ...]] = []
        for cells, _ in self.batches(positions):
            lists = [pc.utf8_trim_whitespace(cells[p]).to_pylist() for p in positions]
            records.extend(row for row in zip(*lists, strict=True) if any(row))
        return records


def key(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


def names(text: str) -> list[str]:
    """The headers that `text` lists, with spaces between them."""
    return [key(header) for header in text.split()]


def open_table(table: Path | pd.DataFrame, source: Source, expected: Collection[str]) -> Table:
    """The header is the row with the most `expected` names, so a title above it does no harm."""
    if isinstance(table, pd.DataFrame):
        return _frame(table)
    if table.suffix.lower() in (".parquet", ".pq"):
        return _parquet(table)
    keys = {key(name) for name in expected} - {""}
    if table.suffix.lower() in WORKBOOKS:
        return _workbook(table, source.sheet, keys)
    return _delimited(table, source.encoding, keys)


def progress(description: str, total: int | None, unit: str) -> tqdm.tqdm:
    """A bar that appears only if the work takes a while."""
    return tqdm.tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        delay=2,
        mininterval=1,
        leave=False,
    )


def _best_header(rows: Sequence[Sequence[str]], keys: set[str]) -> tuple[int, int]:
    """How many `keys` the likeliest header holds, and its index in `rows`."""
    scores = [len(keys & {key(cell) for cell in row if len(cell) < 200}) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # One match may be a word in a title. Then the header is the first row of the usual width.
    usual = max(filled, key=lambda count: count and filled.count(count))
    if max(scores) < 2:
        index = next(i for i, count in enumerate(filled) if count >= usual)
        return scores[index], index
    return max(scores), scores.index(max(scores))


def _locator(origin: str, first: int) -> Locate:
    return lambda row: f"{origin}, row {first + row}"


def _delimited(path: Path, encoding: str | None, keys: set[str]) -> Table:
    encoding = encoding or text.encoding_of(path)
    sample = text.read_text(path, encoding, 1 << 16).replace("\0", "")
    if not sample.strip():
        raise UserError(f"{path} is empty.")
    lines = io.StringIO(sample, newline="").readlines()[:_TOP_ROWS]
    choices: list[tuple[int, int, int, str, int, list[list[str]]]] = []
    for delimiter in _DELIMITERS:
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "), [])
            for line in lines
        ]
        score, index = _best_header(rows, keys)
        even = sum(len(row) == len(rows[index]) > 1 for row in rows[index:])
        if delimiter != " " or score > 1:
            choices.append((score if score > 1 else 0, even, -len(choices), delimiter, index, rows))
    *_, delimiter, index, rows = max(choices)
    header = [name.strip() for name in rows[index]]
    batches = functools.partial(_read_delimited, path, encoding, delimiter, index, header)
    # Only a file long enough to hold too many rows is worth counting.
    large = path.stat().st_size > limits.MAX_ROWS * len(header) and not text.compression_of(path)
    return Table(str(path), header, index + 1, batches, _estimate_rows(path) if large else None)


def _estimate_rows(path: Path) -> int:
    size, probes, probe_bytes, lines = path.stat().st_size, 64, 1 << 16, 0
    with path.open("rb") as file:
        for probe in range(probes):
            file.seek(size // probes * probe)
            lines += file.read(min(probe_bytes, size // probes)).count(b"\n")
    return size * lines // max(probes * min(probe_bytes, size // probes), 1)


def _read_delimited(
    path: Path,
    encoding: str,
    delimiter: str,
    header_index: int,
    header: list[str],
    positions: Sequence[int],
) -> Iterator[tuple[Columns, Locate]]:
    width, last = len(header), str(len(header) - 1)
    wanted = list(dict.fromkeys([*map(str, positions), last]))
    skipped: list[int] = []  # rows of blanks, which later row numbers must count
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(delimiter + ' \t\r"\x1a'):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    def locate(first: int, row: int) -> str:
        number = first + row
        for blank in skipped:
            number += blank <= number
        return f"{path}, row {number}"

    first = header_index + 2
    size = None if text.compression_of(path) else path.stat().st_size
    try:
        with text.open_bytes(path) as stream, progress(f"Reading {path.name}", size, "B") as bar:
            reader = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=limits.MAX_ROW_BYTES,
                    skip_rows=header_index,
                    column_names=[str(position) for position in range(width)],
                    encoding="utf8" if codecs.lookup(encoding).name == "ascii" else encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted,
                    column_types={last: pa.binary()} | {str(p): pa.string() for p in positions},
                ),
            )
            for number, batch in enumerate(reader):
                batch = batch if number else batch[1:]  # Reading the header too allows no rows.
                where = functools.partial(locate, first)
                if len(batch):
                    _refuse_open_quote(batch[last], delimiter, width, where)
                    yield {position: batch[str(position)] for position in positions}, where
                first += len(batch)
                bar.update(limits.MAX_ROW_BYTES)
    except UnicodeError:
        raise text.undecodable(path, encoding) from None
    except pa.ArrowInvalid as error:
        if ragged:
            row = ragged[0]
            raise UserError(
                f"{path}, row {row.number}: {row.text[:60]!r} has {row.actual_columns} cells, "
                f"but the header has {width}. Check the row's quotes and separators."
            ) from None
        if "UTF8" in str(error):
            raise text.undecodable(path, encoding) from None
        raise UserError(
            f"{path}: a row after row {first - 1} has a quote that never closes, or is longer "
            f"than {limits.MAX_ROW_BYTES:,} bytes."
        ) from None


def _refuse_open_quote(last: pa.Array, delimiter: str, width: int, locate: Locate) -> None:
    """In any other column an open quote changes the row's width. In the last it hides rows."""
    if b"\n" in bytes(last.buffers()[2] or b""):
        cell, mark = f"[^\\{delimiter}\\n]*", f"\\{delimiter}"
        whole_row = rf"\n({cell}{mark}){{{min(width - 1, 200)}}}"
        hiding = mask(pc.match_substring_regex(last, whole_row))
        if hiding.any():
            raise UserError(
                f"{locate(int(hiding.argmax()))}: a quote in the last cell never closes, so it "
                "would swallow the rows below."
            )


def _workbook(path: Path, sheet: str | None, keys: set[str]) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.MAX_WHOLE_FILE_BYTES:
                raise text.too_large(path)
    try:
        with python_calamine.CalamineWorkbook.from_path(str(path)) as book:
            if sheet is not None and sheet not in book.sheet_names:
                sheet = None  # The option names the log's sheet, and this may be a side file.
            sheets = {
                name: book.get_sheet_by_name(name)
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except python_calamine.CalamineError as error:
        raise UserError(f"{path} is not a readable workbook: {error}") from None
    found = {}
    for name, cells in sheets.items():
        if top := cells.to_python(skip_empty_area=False, nrows=_TOP_ROWS):
            found[name] = _best_header([list(map(_cell_text, row)) for row in top], keys)
    if not found:
        raise UserError(f"{path} is empty.")
    best = [name for name in found if found[name][0] == max(found.values())[0]]
    if len(best) > 1:
        raise UserError(f"{path}: the sheets {', '.join(best)} all fit. Pick one with --sheet.")
    rows, index = sheets[best[0]].to_python(skip_empty_area=False), found[best[0]][1]

    def batches(positions: Sequence[int]) -> Iterator[tuple[Columns, Locate]]:
        if body := rows[index + 1 :]:
            columns = {p: pa.array([_cell_text(row[p]) for row in body]) for p in positions}
            yield columns, _locator(str(path), index + 2)

    return Table(str(path), [_cell_text(name).strip() for name in rows[index]], index + 1, batches)


def _parquet(path: Path) -> Table:
    try:
        metadata = pyarrow.parquet.read_metadata(path)
    except pa.ArrowInvalid:
        raise UserError(f"{path} is empty, cut short or not a Parquet file.") from None
    header = metadata.schema.to_arrow_schema().names

    def batches(positions: Sequence[int]) -> Iterator[tuple[Columns, Locate]]:
        wanted = list({header[position] for position in positions})
        with pyarrow.parquet.ParquetFile(path) as file:
            first = 1
            for batch in file.iter_batches(_BATCH_ROWS, columns=wanted):
                yield {p: _as_text(batch[header[p]]) for p in positions}, _locator(str(path), first)
                first += len(batch)

    return Table(str(path), header, 1, batches, metadata.num_rows)


def _frame(frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)

    def column(cells: pd.Series) -> pa.Array:
        try:
            return _as_text(pa.table({"cells": cells})["cells"].combine_chunks())
        except (pa.ArrowException, OverflowError):  # cells of mixed types
            return pa.array(map(_cell_text, cells), pa.string())

    def batches(positions: Sequence[int]) -> Iterator[tuple[Columns, Locate]]:
        for start in range(0, len(frame), _BATCH_ROWS):
            part = frame.iloc[start : start + _BATCH_ROWS]
            yield {p: column(part.iloc[:, p]) for p in positions}, _locator("DataFrame", start + 1)

    header = [str(name).strip() for name in frame.columns]
    return Table("DataFrame", header, 1, batches, len(frame))


def _as_text(column: pa.Array) -> pa.Array:
    """A typed column as the text that a CSV file of it would hold."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type):
        return pa.array(map(_cell_text, column.to_pylist()), pa.string())
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_duration(column.type):
        column = pc.divide(column.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    if pa.types.is_floating(column.type):
        # A gap turns whole-number ids into floats, and 7.0 must stay the id 7.
        column = pc.if_else(pc.is_nan(column), None, column)
        if pc.all(
            pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 9e18))
        ).as_py():
            column = column.cast(pa.int64())
    return column.cast(pa.string()).fill_null("")


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | np.ndarray):
        return json.dumps([_cell_text(item) for item in value], ensure_ascii=False)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return "" if pd.isna(value) else str(value)
