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

# The worker's address, its biomedpy, and the pickled results or None. A class could not travel.
Reply = tuple[str, str, bytes | None]


@cache
def release() -> str:
    """The version, with a digest of the code, since two checkouts may share a version number."""
    package = Path(__file__).parents[2]
    code = hashlib.sha256()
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

    def hold(pickled_table: bytes) -> bytes:
        """A task, not scattered data, so the scheduler can supply the table again after its workers died."""
        return pickled_table

    def train(call_id: str, table_id: str, pickled_table: bytes | None, pickled_work: bytes, expected: str) -> Reply:
        import pickle

        from distributed import get_worker

        worker = get_worker()
        address = worker.address
        found = installed()
        if found != expected:
            return address, found, None
        from biomedpy.execution.cluster.callers import RemoteCaller
        from biomedpy.execution.worker import run_batch

        work = pickle.loads(pickled_work)
        batch_result = run_batch(call_id, table_id, pickled_table, work, RemoteCaller(worker, call_id))
        if batch_result is None:
            return address, found, None
        return address, found, pickle.dumps(batch_result)

    def finish(call_id: str) -> None:
        import sys

        if "biomedpy" in sys.modules:  # or else this worker has trained nothing
            from biomedpy.execution import worker_state

            worker_state.finish(call_id)

    def end_on_sigterm() -> None:
        """Dask's handler cancels a worker's closing, if that is under way, and then waits for it for ever."""
        import signal
        import threading

        if threading.current_thread() is threading.main_thread():  # which alone may have set a handler
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    return installed, hold, train, finish, end_on_sigterm


installed, hold, train, finish, end_on_sigterm = _make_remote_tasks()
