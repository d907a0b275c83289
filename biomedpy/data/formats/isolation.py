"""Runs a format's library in a child process, under a cap on memory.

A workbook of 5 kB can make its library ask for 500 GB, and abort. Watching the child serves every format, and every
way of repeating a cell. The child imports only what its function needs, so it starts in a few hundredths of a second.
"""

import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from biomedpy._utils.children import Child, ChildDiedError
from biomedpy.data.formats import limits
from biomedpy.errors import InputError

Result = TypeVar("Result")

_SPARE_BYTES = 400_000_000  # beyond what the file's size explains
_POLL_SECONDS = 0.01
_LAST_WORDS_BYTES = 10_000
_REASON_CHARACTERS = 200
# The libraries have no type for this failure: some abort, and only their words say why.
_OUT_OF_MEMORY = re.compile("memory allocation|MemoryError|limit exceeded|capacity overflow")


class _Failure(NamedTuple):
    """Of the library, in its own words."""

    reason: str


def isolated(function: Callable[..., Result], path: Path, *arguments: Any, needs: int, damaged: str) -> Result:
    """`function(path, *arguments)`, which `needs` so many bytes at most.

    `damaged` is the message for any failure of the library, whose reason is put at its {}.
    """
    with tempfile.TemporaryFile() as stderr:
        with _capped_child(_SPARE_BYTES + needs, stderr) as (child, is_over_cap):
            try:
                reply = child.call(_attempt, function, path, arguments)
            except ChildDiedError:
                if is_over_cap.is_set():
                    raise _too_large(path) from None
                reply = _Failure("its reader crashed")
        stderr.seek(0)
        last_words = stderr.read(_LAST_WORDS_BYTES).decode(errors="replace")

    if _OUT_OF_MEMORY.search(last_words):
        raise _too_large(path)
    if isinstance(reply, _Failure):
        if _OUT_OF_MEMORY.search(reply.reason):
            raise _too_large(path)
        raise InputError(f"{path}: {damaged.format(reply.reason)}")
    if isinstance(reply, InputError):
        raise reply
    return reply


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path}: unpacked, the table is far larger than its file, and near or past the limit of "
        f"{limits.MAX_CELLS:,} cells or {limits.MAX_BYTES / 1e6:,.0f} MB. Delete any cell far from the table and "
        "any long, repeated text, or save it as CSV."
    )


@contextmanager
def _capped_child(max_bytes: int, stderr: IO[bytes]) -> Iterator[tuple[Child, threading.Event]]:
    """A child, and an event that is set if it is stopped for using more memory than that."""
    import psutil

    # Without "", the working folder: a file beside the user's table must not pass for a library.
    search_path = [folder for folder in sys.path if folder]
    package_parent = str(Path(__file__).parents[3])
    child = Child(__name__, search_path=[*search_path, package_parent], stderr=stderr)
    is_over_cap = threading.Event()
    is_done = threading.Event()

    def resident_bytes() -> int:
        processes = [psutil.Process(child.pid)]
        if os.name == "nt":  # an environment's python.exe starts the real one
            processes += processes[0].children()
        return sum(process.memory_info().rss for process in processes)

    def watch() -> None:
        while not is_done.wait(_POLL_SECONDS):
            with suppress(psutil.Error):  # it has just ended
                if resident_bytes() > max_bytes:
                    is_over_cap.set()
                    child.stop()
                    return

    try:
        threading.Thread(target=watch, daemon=True).start()
        yield child, is_over_cap
    finally:
        is_done.set()
        child.stop()


def _attempt(function: Callable[..., Result], path: Path, arguments: tuple[Any, ...]) -> Result | InputError | _Failure:
    """In the child."""
    with suppress(ImportError):  # Windows has no such module
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort must leave no copy of the patients
    try:
        return function(path, *arguments)
    except InputError as error:
        return error
    except MemoryError:
        raise  # which ends the child, with that word on its standard error
    except BaseException as error:  # Rust's panics are no Exception
        one_line = " ".join(str(error).split())
        return _Failure(one_line[:_REASON_CHARACTERS])
