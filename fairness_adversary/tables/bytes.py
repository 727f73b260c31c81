"""Files as bytes: loading, compression, and decoding into text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa

from fairness_adversary.errors import InputError
from fairness_adversary.tables.limits import check_bytes, check_shape
from fairness_adversary.tables.names import listing

ZIP_SIGNATURE = b"PK\x03\x04"
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_PIECE = 1 << 27


def load(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        if path.is_file():
            return path.read_bytes()
        with path.open("rb") as pipe:
            return b"".join(_pieces(pipe))
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error


def decompress(data: bytes) -> bytes:
    """Undo the compression that the first bytes announce, whatever the file is called."""
    opener = next((o for magic, o in _OPENERS.items() if data.startswith(magic)), None)
    if opener is None:
        return data
    try:
        with opener(io.BytesIO(data)) as stream:
            pieces = _pieces(stream)
            first = next(pieces, b"")
            # Measure the rest without keeping it: a small file can unpack to any size.
            size = len(first) + sum(map(len, pieces))
        if size == len(first):
            return first
        with opener(io.BytesIO(data)) as stream:
            return bytes(stream.read(size))
    except _DAMAGE as error:
        raise InputError(f"The file cannot be unpacked ({error}). Fetch a new copy.") from error


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 without a byte-order mark, and the encoding that it had."""
    try:
        candidates = [codecs.lookup(encoding).name] if encoding else ["utf_8", "utf_16", "cp1252"]
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    # The library's sense of natural language misjudges tables of codes, even in valid UTF-8.
    # Given a sample of one byte, it returns the first candidate that decodes the whole file.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=[name.removesuffix("-sig") for name in candidates],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"The file is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as UTF-8, or set encoding (--encoding)."
        )
    text = data if match.encoding == "utf_8" else match.output()
    name = "utf_8_sig" if data.startswith(codecs.BOM_UTF8) else match.encoding
    return text.removeprefix(codecs.BOM_UTF8), codecs.lookup(name).name


@contextmanager
def open_compressed(path: Path) -> Iterator[Any]:
    """A binary stream that compresses as the suffix says. Equal content gives equal files."""
    with path.open("wb") as file, ExitStack() as stack:
        match path.suffix.lower():
            case ".gz":
                yield stack.enter_context(gzip.GzipFile("", "wb", fileobj=file, mtime=0))
            case ".bz2":
                yield stack.enter_context(bz2.open(file, "wb"))
            case ".xz":
                yield stack.enter_context(lzma.open(file, "wb"))
            case ".zst":
                yield stack.enter_context(pa.CompressedOutputStream(file, "zstd"))
            case ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
                yield stack.enter_context(archive.open(path.stem, "w", force_zip64=True))
            case _:
                yield file


def _pieces(stream: Any) -> Iterator[bytes]:
    size = lines = 0
    while piece := stream.read(_PIECE):
        size += len(piece)
        lines += piece.count(b"\n")
        check_bytes(size)
        check_shape(lines - 1, 1)
        yield piece


def _open_only_member(file: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise InputError(
            f"The archive holds {listing(names) or 'nothing'}, not one table. "
            "Unpack the table, or save it as CSV or xlsx."
        )
    return archive.open(names[0])


_OPENERS: dict[bytes | tuple[bytes, ...], Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    ZIP_SIGNATURE: _open_only_member,
}
# zipfile reports a password, or a method that it lacks, as a RuntimeError.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
