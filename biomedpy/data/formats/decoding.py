"""From a text file in any encoding to the UTF-8 that the readers of text take."""

import re
from pathlib import Path

from biomedpy._utils.charsets import decode
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.formats.limits import FORMATS
from biomedpy.errors import InputError

ASSUMED = Note(
    "assumed-encoding",
    "The file is not UTF-8, so its encoding was assumed to be Windows-1252. If its words look wrong, set `encoding`, "
    "such as cp1251 or shift_jis.",
    Severity.ACTION,
)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19]")
_CONTROL_WINDOW = 10_000  # bytes searched for any control character. Past them, only a zero byte counts
_DOCUMENT = re.compile(rb"""\s*(%PDF|<\?xml|<!doctype|<html|<table|\{\\rtf|\[?\s*\{\s*")""", re.IGNORECASE)
_DOCUMENT_WINDOW = 200  # bytes


def as_utf8(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, tuple[Note, ...]]:
    """The text with \\n for its line ends, and a note if its encoding was assumed."""
    text, caveats = _decoded(path, content, encoding)
    _refuse_binary(path, text)
    if _DOCUMENT.match(text[:_DOCUMENT_WINDOW]):
        raise InputError(f"{path}: this is not a table, but a PDF, RTF, HTML, XML or JSON document. {FORMATS}")
    return _with_plain_line_ends(text), caveats


def _decoded(path: Path, content: bytes, encoding: str | None) -> tuple[bytes, tuple[Note, ...]]:
    if encoding is None and content.isascii():  # UTF-8 as it stands, so a large table is spared two copies
        return content, ()
    try:
        decoded = decode(content, encoding)
        text = decoded.text.encode()
    except UnicodeDecodeError as error:
        line = _line_at(content, error.start)
        raise InputError(f"{path}, line {line}: this is not {encoding} text. Give its true `encoding`.") from None
    except (LookupError, ValueError):
        raise InputError(
            f'{path}: "{encoding}" is not an encoding. Give `encoding` a name such as utf-8, cp1251 or shift_jis.'
        ) from None
    caveats = (ASSUMED,) if decoded.is_assumed else ()
    return text, caveats


def _refuse_binary(path: Path, text: bytes) -> None:
    control = _CONTROL_CHARACTER.search(text[:_CONTROL_WINDOW])
    position = control.start() if control else text.find(b"\0")
    if position >= 0:
        raise InputError(
            f"{path}: this is not a table: line {_line_at(text, position)} holds binary data, or UTF-16 without a "
            f"byte-order mark, which needs `encoding`. {FORMATS} Only text may be compressed."
        )


def _line_at(content: bytes, position: int) -> int:
    return content.count(b"\n", 0, position) + 1


def _with_plain_line_ends(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    if b"\r\r" in text:  # from a program on Windows that translated its line ends twice
        text = text.replace(b"\r\r\n", b"\n")
    text = text.replace(b"\r\n", b"\n")
    return text.replace(b"\r", b"\n")
