"""Opens text files in any common encoding, compressed or not."""

import codecs
import io
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from jaxtutor.data import limits
from jaxtutor.errors import UserError

_ENCODINGS = ["utf_8", "cp1252", "gb18030", "cp950", "cp1251"]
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
        block = _read_lines(stream)
    encoding = encoding or _detect(path, block)
    return block.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def encoding_of(path: Path) -> str:
    """Judged from the first lines that are not plain ASCII, since only those can tell."""
    with open_bytes(path) as stream:
        while (block := _read_lines(stream)) and block.isascii():
            pass
    return _detect(path, block)


def read_text(path: Path, encoding: str | None) -> str:
    """The whole file."""
    content = bytearray()
    with open_bytes(path) as stream:
        while block := stream.read(SAMPLE_BYTES):
            content += block
            if len(content) > limits.MAX_WHOLE_FILE_BYTES:
                raise too_large(path)
    encoding = encoding or encoding_of(path)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise undecodable(path, encoding) from None


def _read_lines(stream: io.BufferedReader) -> bytes:
    """A block that ends with a line, so that no character is cut in two."""
    return stream.read(SAMPLE_BYTES) + stream.readline(limits.MAX_ROW_BYTES)


def _detect(path: Path, block: bytes) -> str:
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    block = b"\n".join(line for line in block.splitlines() if not line.isascii())
    block *= 1 + 512 // max(len(block), 1)  # A sample of a few bytes is hardly examined.
    matches = charset_normalizer.from_bytes(
        block, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    if not matches:
        raise UserError(f"{path} is not text in a common encoding. Name it with --encoding.")
    # Valid UTF-8 is no accident, however odd the text looks.
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding


def undecodable(path: Path, encoding: str) -> UserError:
    return UserError(f"{path} is not all {encoding} text. Name its encoding with --encoding.")


def too_large(path: Path) -> UserError:
    return UserError(
        f"{path} holds more than {limits.MAX_WHOLE_FILE_BYTES:,} bytes, the most for this format. "
        "Save the log as a CSV or Parquet table."
    )
