"""Unpacks a file that gzip, bzip2, xz, Zstandard or zip compressed."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from biomedpy.data.formats.limits import check_bytes, check_size
from biomedpy.errors import InputError

_Opener: TypeAlias = Callable[[Path], Any]  # gives a stream of the unpacked bytes

ZIP_SIGNATURE = b"PK\x03\x04"
_BLOCK_BYTES = 1 << 20
_NO_MEMBER = re.compile(r"/$|^__MACOSX/")  # a folder, or what a Mac adds to an archive
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError)


def only_member(path: Path) -> str | None:
    """The name of the file in a zip archive, if it has just one."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not _NO_MEMBER.search(name)]
    except (zipfile.BadZipFile, OSError, UnicodeError, NotImplementedError):
        return None
    return names[0] if len(names) == 1 else None


@contextmanager
def _open_zip(path: Path) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive, archive.open(only_member(path) or "") as member:
        yield member


def _open_zstandard(path: Path) -> Any:
    return pa.input_stream(str(path), "zstd")


_OPENERS: dict[bytes, _Opener] = {  # by a pattern for the file's first bytes
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
    ZIP_SIGNATURE: _open_zip,
}


def read_unpacked(path: Path, start: bytes) -> bytes:
    """The content of a file that may be compressed. `start` is its first bytes."""
    check_bytes(str(path), path.stat().st_size)
    for signature, opener in _OPENERS.items():
        if re.match(signature, start):
            return _unpack(path, opener)
    return path.read_bytes()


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
    separators = 0
    with opener(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            size += len(block)
            check_bytes(str(path), size)
            lines += max(block.count(b"\n"), block.count(b"\r") // 2)  # a line may end in \r\r\n
            separators += max(block.count(separator) for separator in b",;\t|")
            check_size(str(path), rows=lines - 1, columns=1, cells=separators // 2)  # half may be decimal commas
    return size
