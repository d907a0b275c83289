"""The functions that travel to workers.

They are nested, so they travel by value, and their arguments are bytes. A scheduler then needs no biomedpy, and a
worker with another one, or none, can say so before it reads anything of ours.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from biomedpy.version import __version__


@cache
def release() -> str:
    """The version, with a digest of the code, since two checkouts may share a version number."""
    package, code = Path(__file__).parent.parent, hashlib.sha256()
    for source in sorted(package.rglob("*.py"), key=Path.as_posix):
        code.update(source.read_text("utf-8").encode())
    return f"{__version__}+{code.hexdigest()[:8]}"


def _make_envoys() -> tuple[Callable[..., Any], ...]:
    def installed() -> str:
        try:
            from biomedpy.execution.envoys import release
        except ImportError as error:
            return f"no usable biomedpy ({error})"
        return f"biomedpy {release()}"

    def hold(dataset: bytes) -> bytes:
        """A task, not scattered data, so the scheduler can supply the table again after its workers died."""
        return dataset

    def train(expected: str, call: str, held: bytes, portions: bytes) -> bytes | str:
        import pickle
        import socket

        if (found := installed()) != expected:
            return f"a worker on {socket.gethostname()} has {found}"
        from biomedpy.execution.worker import run_batch

        return pickle.dumps(run_batch(call, held, pickle.loads(portions)))

    def finish(call: str) -> None:
        import sys

        if worker := sys.modules.get("biomedpy.execution.worker"):
            worker.finish(call)

    return installed, hold, train, finish


installed, hold, train, finish = _make_envoys()
