"""Where data lies and how to read it. Every field of `Source` is also a command-line flag."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import platformdirs

from jaxtutor.errors import UserError

_CHOICES = {
    "date_order": ("auto", "dmy", "mdy", "ymd"),
    "time_unit": ("auto", "s", "ms", "us", "ns", "days"),
    "merge_rows": ("auto", "always", "never"),
}


def _option(default: Any, help_text: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": help_text})


@dataclasses.dataclass(frozen=True)
class Source:
    """Reading options. The defaults read a named data set or an ordinary table."""

    data_dir: str | None = _option(
        None,
        "Folder of the named data sets, each in <data_dir>/<name>/. "
        "Default: $JAXTUTOR_DATA, else the user's data folder.",
    )
    download: bool = _option(False, "Accept a missing data set's terms and download it.")
    columns: str = _option(
        "",
        "Headers of your own log, where they are not recognised: "
        "student=uid,exercise=item,concept=kc,correct=ok,time=ts. Other roles: order, answer_id, "
        "action_prob, concept_name. `time=` ignores a recognised column.",
    )
    q_matrix: str | None = _option(None, "Table that gives each exercise's concepts.")
    prerequisites: str | None = _option(None, "Table with the columns prerequisite and concept.")
    similar: str | None = _option(None, "Table with the columns concept and similar.")
    hierarchy: str | None = _option(None, "Table with the columns concept and parent.")
    concept_text: str | None = _option(None, "Table with the columns concept and text.")
    concept_separator: str = _option(
        "auto", "Text between the concepts in one cell; `none` if a cell is always one concept."
    )
    date_order: str = _option("auto", "How to read a date such as 01/02/03: dmy, mdy or ymd.")
    time_unit: str = _option("auto", "Unit of times given as numbers: s, ms, us, ns or days.")
    full_credit: int = _option(1, "The score of a right answer. Any lower score counts as wrong.")
    merge_rows: str = _option(
        "auto", "Join rows that give one answer's concepts one by one: auto, always or never."
    )
    encoding: str | None = _option(None, "Text encoding, such as cp1252. Default: detected.")
    sheet: str | None = _option(None, "The workbook's sheet that holds the log.")
    sample_students: int = _option(0, "Read only this many students, drawn at random; 0 is all.")
    sample_seed: int = _option(0, "Seed of --sample_students.")
    cache: bool = _option(True, "Keep parsed logs in the cache folder, and reuse them.")

    def check(self) -> None:
        """Raises `UserError` for a value that no file could make valid."""
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise UserError(f"--{name} must be one of {', '.join(choices)}, not {value!r}.")
        for name, least in (("sample_students", 0), ("sample_seed", 0), ("full_credit", 1)):
            if (value := getattr(self, name)) < least:
                raise UserError(f"--{name} must be at least {least}, not {value}.")
        if not self.concept_separator:
            raise UserError("--concept_separator is empty. Use `none` to keep each cell whole.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise UserError(f"--encoding: {self.encoding!r} is not a known encoding.") from None

    def timed_in(self, unit: str) -> Source:
        """With a format's own unit of time, unless the user chose one."""
        return dataclasses.replace(self, time_unit=unit) if self.time_unit == "auto" else self

    @property
    def root(self) -> Path:
        """The folder that holds the named data sets."""
        chosen = self.data_dir or os.environ.get("JAXTUTOR_DATA")
        # Not the cache, which anything may empty: some sets are fetched by hand.
        return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("jaxtutor")


def cache_dir() -> Path:
    """`$JAXTUTOR_CACHE`, else the user's cache folder. It may not exist yet."""
    chosen = os.environ.get("JAXTUTOR_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("jaxtutor")
