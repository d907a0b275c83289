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

Reply = tuple[str, str, bytes | None]  # the worker, its biomedpy, and the results unless it lacked the table


@cache
def release() -> str:
    """The version, with a digest of the code, since two checkouts may share a version number."""
    package, code = Path(__file__).parents[2], hashlib.sha256()
    for source in sorted(package.rglob("*.py"), key=Path.as_posix):
        code.update(source.read_text("utf-8").encode())
    return f"{__version__}+{code.hexdigest()[:8]}"


def _make_remote_tasks() -> tuple[Callable[..., Any], ...]:
    def installed() -> str:
        try:
            from biomedpy.execution.cluster.remote_tasks import release
        except ImportError as error:
            return f"no usable biomedpy ({error})"
        return f"biomedpy {release()}"

    def hold(dataset: bytes) -> bytes:
        """A task, not scattered data, so the scheduler can supply the table again after its workers died."""
        return dataset

    def train(call: str, table: str, held: bytes | None, work: bytes, expected: str) -> Reply:
        import pickle

        from distributed import get_worker

        if (found := installed()) != expected:
            return get_worker().address, found, None
        from biomedpy.execution.worker import run_batch

        batch_result = run_batch(call, table, held, *pickle.loads(work))
        return get_worker().address, found, pickle.dumps(batch_result) if batch_result else None

    def finish(call: str) -> None:
        import sys

        if "biomedpy" in sys.modules:
            from biomedpy.execution import worker_state

            worker_state.finish(call)

    return installed, hold, train, finish


installed, hold, train, finish = _make_remote_tasks()
