"""Runs a format's library in a child process, under a cap on memory.

A workbook of 5 kB can make its library ask for 500 GB, and abort. Watching the child serves every format, and every
way of repeating a cell. The child imports only what its function needs, so it starts in a few hundredths of a second.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from biomedpy.data.formats import limits
from biomedpy.errors import InputError

Result = TypeVar("Result")

_SPARE_BYTES = 400_000_000  # beyond what the file's size explains
_POLL_SECONDS = 0.01
_TOO_LARGE = re.compile("memory allocation|MemoryError|limit exceeded|capacity overflow")  # in its last words


def isolated(function: Callable[..., Result], path: Path, *arguments: Any, needs: int, damaged: str) -> Result:
    """`function(path, *arguments)`. It `needs` so many bytes at most, and `damaged` words any error, put at its {}."""
    import psutil

    command = [sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()"]
    home = str(Path(__file__).parents[3])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([*filter(None, sys.path), home])}
    pipe, request = subprocess.PIPE, pickle.dumps((function, path, arguments))
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=messages, env=environment) as child,
    ):
        try:
            answer, used, sending = None, 0, [request]
            while answer is None and used <= _SPARE_BYTES + needs:
                with suppress(subprocess.TimeoutExpired):
                    answer = child.communicate(sending.pop() if sending else None, _POLL_SECONDS)[0]
                with suppress(psutil.Error):  # on Windows, an environment's python.exe starts the real one
                    root = psutil.Process(child.pid)
                    used = sum(each.memory_info().rss for each in [root, *(root.children() if os.name == "nt" else ())])
        finally:
            child.kill()
        messages.seek(0)
        last_words = messages.read(10_000)
    result, error = pickle.loads(answer) if answer and not child.returncode else (None, "its reader crashed")
    if answer is None or _TOO_LARGE.search(f"{last_words!r} {error if isinstance(error, str) else ''}"):
        raise InputError(
            f"{path}: unpacked, the table is far larger than its file, and near or past the limit of "
            f"{limits.MAX_CELLS:,} cells or {limits.MAX_BYTES / 1e6:,.0f} MB. Delete any cell far from the table and "
            "any long, repeated text, or save it as CSV."
        )
    if error is not None:
        raise error if isinstance(error, InputError) else InputError(f"{path}: {damaged.format(error)}")
    return result  # type: ignore[return-value]


def serve() -> None:
    with suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort must leave no copy of the patients
    function, path, arguments = pickle.load(sys.stdin.buffer)
    answer: tuple[Any, Any]
    try:
        answer = function(path, *arguments), None
    except InputError as error:
        answer = None, error
    except MemoryError:
        raise
    except BaseException as error:  # Rust's panics are no Exception
        answer = None, " ".join(str(error).split())[:200]
    pickler = pickle.Pickler(sys.stdout.buffer)
    pickler.fast = True  # remembering every cell would double the memory
    pickler.dump(answer)
