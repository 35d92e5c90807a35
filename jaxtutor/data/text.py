"""Opens text files in any common encoding, compressed or not."""

import codecs
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from jaxtutor.data import limits
from jaxtutor.errors import UserError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "gb18030", "cp950"]
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f": "zstd"}
_SAMPLE_BYTES = 1 << 20


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        return _COMPRESSIONS.get(file.read(3))


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression=compression_of(path))


def encoding_of(path: Path) -> str:
    """Judged from the first lines that are not plain ASCII, since only those can tell."""
    with open_bytes(path) as stream:
        while (block := stream.read(_SAMPLE_BYTES)).isascii() and block and b"\0" not in block:
            pass
        block += stream.read(1 << 12)
    if b"\0" not in block:
        lines = block.splitlines()[: -1 if len(block) > _SAMPLE_BYTES else None]
        block = b"\n".join(line for line in lines if not line.isascii())
    match = charset_normalizer.from_bytes(block, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise UserError(f"{path} is not text in a common encoding. Name it with --encoding.")
    return match.encoding


def read_text(path: Path, encoding: str | None, size: int | None = None) -> str:
    """The first `size` bytes as text, or the whole file."""
    chunks, left = [], size or limits.MAX_WHOLE_FILE_BYTES + 1
    with open_bytes(path) as stream:
        while left > 0 and (chunk := stream.read(min(left, 1 << 24))):
            chunks.append(chunk)
            left -= len(chunk)
    if not size and left <= 0:
        raise too_large(path)
    encoding = encoding or encoding_of(path)
    # A sample is only looked at; its cells are checked when they are read.
    decoder = codecs.getincrementaldecoder(encoding)("replace" if size else "strict")
    try:
        return decoder.decode(b"".join(chunks), final=not size).removeprefix("\ufeff")
    except UnicodeError:
        raise undecodable(path, encoding) from None


def undecodable(path: Path, encoding: str) -> UserError:
    return UserError(f"{path} is not all {encoding} text. Name its encoding with --encoding.")


def too_large(path: Path) -> UserError:
    return UserError(
        f"{path} holds more than {limits.MAX_WHOLE_FILE_BYTES:,} bytes, the most for this format. "
        "Save the log as a CSV or Parquet table."
    )
