"""Processes that train for a worker's threads: for users' code, which may crash, and for fits that hold the GIL.

They are plain subprocesses, spoken to through pipes. So they open no port, and never import the user's script.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

_ONE_THREAD = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT",
)  # fmt: skip
# The pipes leave the standard streams first, as the user's code may print.
_START = """
import gc, os, pickle, sys
requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:], module = pickle.load(requests)
gc.set_threshold(100_000)
__import__(module)
gc.freeze()
from biomedpy.execution.local.children import serve
serve(requests, replies)
"""


class DiedError(Exception):
    """Its text says how."""


class Child:
    def __init__(self, module: str = "biomedpy.execution.worker") -> None:
        """It imports the module at once, while the caller goes on."""
        # In a group of its own, so that Ctrl-C reaches only the parent, which then stops it.
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._stopping = threading.Lock()
        with suppress(OSError):  # the first call will tell
            self._send((sys.path, module))

    def _send(self, message: Any) -> None:
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def begin(self, function: Any) -> None:
        """For work whose result nobody waits for, and the last that this child is given."""
        with suppress(OSError):
            self._send(pickle.dumps((function, ())))

    def call(self, function: Any, *arguments: Any) -> Any:
        try:
            self._send(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            status = self.stop()
            raise DiedError(signal.strsignal(-status) if status < 0 else f"exit status {status}") from None

    def stop(self) -> int:
        with self._stopping:
            if self._process.returncode is None:
                with suppress(OSError):
                    self._process.kill() if sys.platform == "win32" else os.killpg(self._process.pid, signal.SIGKILL)
            for pipe in (self._process.stdin, self._process.stdout):
                with suppress(OSError):
                    pipe.close()
            return self._process.wait()


_spares: list[Child] = []


@contextmanager
def started_early(count: int) -> Iterator[None]:
    """Children for this process's workers to take. They import while Dask starts, on cores that are idle until then."""
    _spares.extend(started := [Child() for _ in range(count)])
    try:
        yield
    finally:
        for child in started:
            with suppress(ValueError):  # one that was taken is its taker's to stop
                _spares.remove(child)
                child.stop()


def _new_child() -> Child:
    try:
        return _spares.pop()
    except IndexError:
        return Child()


class Children:
    """One for each thread that asks at the same time."""

    def __init__(self) -> None:
        self._lock, self._is_open = threading.Lock(), True
        self._all: list[Child] = []
        self._idle: list[Child] = []

    @contextmanager
    def lend(self) -> Iterator[Child]:
        with self._lock:
            if not self._is_open:
                raise DiedError("stopped")
            if not self._idle:
                self._all.append(child := _new_child())
                self._idle.append(child)
            child = self._idle.pop()
        yield child
        self._idle.append(child)  # not after an error

    def stop(self) -> None:
        with self._lock:
            self._is_open = False
        for child in self._all:
            child.stop()


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """The child's life. It ends with its parent, however that dies, since the pipe then closes."""
    import logging
    import queue

    def listen() -> None:
        with suppress(Exception):
            while True:
                waiting.put(pickle.load(requests))
        os._exit(0)

    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=listen, daemon=True).start()
    logging.getLogger("biomedpy").addHandler(logging.StreamHandler())
    logging.getLogger("biomedpy").setLevel(logging.INFO)
    while True:
        function, arguments = pickle.loads(waiting.get())
        result = function(*arguments)
        sys.stdout.flush()
        try:
            pickle.dump(result, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        except OSError:
            os._exit(0)
