"""Unpacks a file that gzip, bzip2, xz, Zstandard or zip compressed."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from biomedpy._utils.notes import Note
from biomedpy.data.formats.archives import is_archive, table_member
from biomedpy.data.formats.delimited.separator import count_separators, declared_separator, find_separator, first_lines
from biomedpy.data.formats.limits import check_bytes, check_size
from biomedpy.errors import InputError

_Opener: TypeAlias = Callable[[Path], Any]  # gives a stream of the unpacked bytes

_BLOCK_BYTES = 1 << 20
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError)


@contextmanager
def _open_zip(path: Path, name: str) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        yield member


def _open_zstandard(path: Path) -> Any:
    return pa.input_stream(str(path), "zstd")


_OPENERS: dict[bytes, _Opener] = {  # by a pattern for the file's first bytes
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
}


def read_unpacked(path: Path, start: bytes) -> tuple[bytes, list[Note]]:
    """The content of a file that may be compressed, and a note on any others in its archive. `start` is its start."""
    check_bytes(str(path), path.stat().st_size)
    if is_archive(path, start):
        name, notes = table_member(path)
        return _unpack(path, partial(_open_zip, name=name)), notes
    for signature, opener in _OPENERS.items():
        if re.match(signature, start):
            return _unpack(path, opener), []
    return path.read_bytes(), []


def _unpack(path: Path, opener: _Opener) -> bytes:
    try:
        size = _checked_size(path, opener)
        with opener(path) as stream:
            return bytes(stream.read(size))
    except _DAMAGE as error:
        raise InputError(f"{path}: the compressed file is cut, damaged or locked ({error}). Copy it again.") from None


def _checked_size(path: Path, opener: _Opener) -> int:
    """The unpacked size in bytes. Measured block by block, so that a table past the limits takes no memory."""
    size = 0
    lines = 0
    marks = 0
    separators = 0
    with opener(path) as stream:
        block = stream.read(_BLOCK_BYTES)
        separator = _likely_separator(block)
        while block:
            size += len(block)
            check_bytes(str(path), size)
            lines += max(block.count(b"\n"), block.count(b"\r") // 2)  # a line may end in \r\r\n
            separators += count_separators(block.replace(b"\0", b""), separator)
            # In case the first lines, such as ARFF's, mislead about the separator. Half may be decimal commas.
            marks += max(block.count(mark) for mark in b",;\t|")
            check_size(str(path), rows=lines - 1, columns=1, cells=max(separators, marks // 2))
            block = stream.read(_BLOCK_BYTES)
    return size


def _likely_separator(start: bytes) -> str:
    """Separators are ASCII in any encoding, but for the zero bytes of UTF-16."""
    text = start.decode("ascii", errors="ignore").replace("\0", "").replace("\r", "\n").encode()
    return declared_separator(text) or find_separator(first_lines(text))
