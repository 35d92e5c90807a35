"""Opens text files in any common encoding, compressed or not."""

import codecs
import io
import re
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from jaxtutor.data import limits
from jaxtutor.errors import UserError

_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257"]
_SCRIPTS = ["gb18030", "cp950", "cp1251", "cp932", "cp949", "cp1253", "cp1255", "cp1256", "cp874"]
_ENCODINGS = ["utf_8", *_LATIN, *_SCRIPTS]  # The first wins a tie.
# A few Russian or Chinese words pass for these.
_HANDICAPS = {"cp1253": 0.03, "cp949": 0.1, "cp874": 0.25}
_ODDEST = 0.6
_NOT_WESTERN = re.compile(r"[ðþýÐÞÝ]|[£³¹¯][a-z]")  # Turkish, Baltic or Polish, misread
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f": "zstd"}
SAMPLE_BYTES = 1 << 20


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        return _COMPRESSIONS.get(file.read(3))


def open_bytes(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(path, compression=compression_of(path)))


def sample(path: Path, encoding: str | None) -> tuple[str, str]:
    """The start of a file, and the encoding that it suggests. Bad bytes there are not an error."""
    with open_bytes(path) as stream:
        # Ending with a line cuts no character in two.
        block = stream.read(SAMPLE_BYTES) + stream.readline(limits.MAX_ROW_BYTES)
    encoding = encoding or detect(path, block, sure=False)
    return block.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def read_text(path: Path, encoding: str | None) -> str:
    """The whole file."""
    content = bytearray()
    with open_bytes(path) as stream:
        while block := stream.read(SAMPLE_BYTES):
            content += block
            if len(content) > limits.MAX_WHOLE_FILE_BYTES:
                raise too_large(path)
    encoding = encoding or detect(path, content)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise undecodable(path, encoding) from None


def detect(path: Path, content: bytes | bytearray, sure: bool = True) -> str:
    """The likeliest encoding of some cells. If `sure`, refuses where the bytes cannot tell."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    if content.isascii():
        return "utf_8"
    cells = dict.fromkeys(c for c in re.split(rb"[,;\t\r\n]", bytes(content)) if not c.isascii())
    words = b" ".join(cells) + b" "
    matches = charset_normalizer.from_bytes(
        words * (1 + 512 // len(words)),  # A few bytes are hardly examined.
        cp_isolation=_ENCODINGS,
        threshold=10,
        preemptive_behaviour=False,
    )
    if not matches:
        raise UserError(f"{path} is not text in a common encoding. Name it with --encoding.")
    readings = {min(m.could_be_from_charset, key=_ENCODINGS.index): m for m in matches}

    def oddness(name: str) -> float:
        # Letter frequencies tell scripts apart, but not one Latin code page from another.
        fluency = readings[name].coherence / 10 if name in _SCRIPTS else 0
        return round(readings[name].chaos + _HANDICAPS.get(name, 0) - fluency, 2)

    # Valid UTF-8 is no accident, however odd the text looks.
    best, *others = sorted(readings, key=lambda n: (n != "utf_8", oddness(n), _ENCODINGS.index(n)))
    rivals = [name for name in others if name in _LATIN]
    reading = str(readings[best])
    if best == "cp1252":
        doubtful = _NOT_WESTERN.search(reading) is not None
    elif best in _LATIN:
        doubtful = oddness(best) in map(oddness, rivals)
    else:  # A multiplication sign passes for a Cyrillic letter, but makes no word.
        doubtful = not (readings[best].multi_byte_usage or re.search(r"[^\0-~]{2}", reading))
    if sure and best != "utf_8" and (doubtful or (best != "cp1252" and oddness(best) > _ODDEST)):
        likely = dict.fromkeys([best, *others[:3], *rivals])
        cell = max(cells, key=lambda cell: len({cell.decode(name) for name in likely}))
        shown = ", ".join(f"{cell.decode(name)[:30]!r} in {name}" for name in likely)
        raise UserError(f"{path}: a cell reads {shown}. Name the right one with --encoding.")
    return best


def undecodable(path: Path, encoding: str) -> UserError:
    return UserError(f"{path} is not all {encoding} text. Name its encoding with --encoding.")


def too_large(path: Path) -> UserError:
    return UserError(
        f"{path} holds more than {limits.MAX_WHOLE_FILE_BYTES:,} bytes, the most for this format. "
        "Save the log as a CSV or Parquet table."
    )
