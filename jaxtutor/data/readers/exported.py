"""The plain table that `export.write_table` writes."""

import re

import numpy as np
import pyarrow as pa

from jaxtutor.data.assemble import Log
from jaxtutor.data.cells import Coded, Vocabulary
from jaxtutor.data.readers.layout import Beside, Layout
from jaxtutor.data.source import Source
from jaxtutor.errors import UserError

ANSWERS = "answers.csv"
REAL, SYNTHETIC = "jaxtutor 1", "jaxtutor 1 synthetic"  # the format column: version and kind
_FORMULA = r"'*(?:[=@\t\r]|[+-](?![\d.]*$))"


def shield(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if re.match(_FORMULA, text) else text


def unshield(text: str) -> str:
    return text[1:] if re.match("'" + _FORMULA, text) else text


def _finish(log: Log, beside: Beside, source: Source) -> None:
    ids = log.rows.ids
    formats = set(ids.pop("format").values) if "format" in ids else set()
    if unknown := formats - {REAL, SYNTHETIC}:
        raise UserError(f"The table's format is {min(unknown)!r}; this version reads {REAL!r}.")
    log.synthetic = SYNTHETIC in formats
    for role, (codes, values) in ids.items():
        vocabulary = Vocabulary()  # The apostrophes changed the ids' order.
        rank, names = vocabulary.finish(
            vocabulary.encode(pa.array(map(unshield, values), pa.string()))
        )
        ids[role] = Coded(np.append(rank, np.int32(-1))[codes], names)


LAYOUT = Layout(
    {"student": "student", "concept": "concepts", "correct": "correct", "format": "table_format"},
    optional={role: role for role in ("exercise", "time", "action_prob", "fold")},
    time_unit="s",
    finish=_finish,
)
