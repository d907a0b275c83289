"""Reading users' text files, writing ours safely, and finding the bundled ones."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from biomedpy.errors import InputError

_PACKAGE = Path(__file__).parent

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns about an empty file, which has our own message


def bundled_folder(name: str) -> Path:
    """`datasets` or `explorations`: beside the package in a checkout, inside it once installed."""
    installed = _PACKAGE / "bundled" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, whether it was saved as UTF-8, as UTF-16 with a byte-order mark, or as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {max_bytes / 1e6:g} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
