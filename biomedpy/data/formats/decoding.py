"""From a text file, compressed or not, to plain UTF-8."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from biomedpy._utils.notes import Note
from biomedpy.data.formats.limits import FORMATS, check_bytes, check_size
from biomedpy.errors import InputError

ASSUMED = Note(
    "assumed-encoding",
    "The file is not UTF-8, so its encoding was assumed to be Windows-1252. If its words look wrong, set `encoding`, "
    "such as cp1251 or shift_jis.",
)
_BLOCK = 1 << 20


def only_member(path: Path) -> str | None:
    """The one file in a zip archive. A workbook has several."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    except (zipfile.BadZipFile, OSError, UnicodeError, NotImplementedError):
        return None
    return names[0] if len(names) == 1 else None


@contextmanager
def _open_zip(path: Path) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive, archive.open(only_member(path) or "") as member:
        yield member


_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(str(path), "zstd"),
    rb"PK\x03\x04": _open_zip,
}


def read_utf8(path: Path, start: bytes, encoding: str | None) -> tuple[bytes, bool]:
    """The text with \\n for its line ends, and whether its encoding was assumed. `start` is the file's first bytes."""
    check_bytes(str(path), path.stat().st_size)
    opener = next((opener for signature, opener in _OPENERS.items() if re.match(signature, start)), None)
    text, assumed = _recoded(path, path.read_bytes() if opener is None else _unpacked(path, opener), encoding)
    control = re.search(rb"[\x00-\x08\x0e-\x19]", text[:10_000])
    if (place := control.start() if control else text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, place) + 1
        raise InputError(
            f"{path}: this is not a table: line {line} holds binary data, or UTF-16 without a byte-order mark, which "
            f"needs `encoding`. {FORMATS} Only text may be compressed."
        )
    if re.match(rb"""\s*(%PDF|<\?xml|<!doctype|<html|<table|\{\\rtf|\[?\s*\{\s*")""", text[:200], re.IGNORECASE):
        raise InputError(f"{path}: this is not a table, but a PDF, RTF, HTML, XML or JSON document. {FORMATS}")
    if b"\r" in text:
        text = (text.replace(b"\r\r\n", b"\n") if b"\r\r" in text else text).replace(b"\r\n", b"\n")
        text = text.replace(b"\r", b"\n")
    return text, assumed


def _unpacked(path: Path, opener: Callable[[Path], Any]) -> bytes:
    """Measured first, block by block, so that a table past the limits takes no memory."""
    try:
        size = lines = separators = 0
        with opener(path) as stream:
            while block := stream.read(_BLOCK):
                check_bytes(str(path), size := size + len(block))
                lines += max(block.count(b"\n"), block.count(b"\r") // 2)
                separators += max(map(block.count, b",;\t|"))
                check_size(str(path), lines - 1, 1, separators // 2)  # half may be decimal commas
        with opener(path) as stream:
            return bytes(stream.read(size))
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError) as error:
        raise InputError(f"{path}: the compressed file is cut, damaged or locked ({error}). Copy it again.") from None


def _recoded(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, bool]:
    if encoding is None and content.isascii():
        return content, False
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        read = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"])
        text = read.unicode_markup or ""
        return text.encode(), bool(text) and not str(read.original_encoding).startswith("utf")
    try:
        return content.decode(encoding).removeprefix("\ufeff").encode(), False
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not {encoding} text. Give its true `encoding`.") from None
    except (LookupError, ValueError):
        raise InputError(
            f'{path}: "{encoding}" is not an encoding. Give `encoding` a name such as utf-8, cp1251 or shift_jis.'
        ) from None
