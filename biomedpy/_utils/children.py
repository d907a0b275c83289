"""Child processes that call functions for this one, so that a crash costs only the call.

They are plain subprocesses, spoken to through pipes. So they open no port, and never import the user's script.
A child imports this module, which must therefore stay quick to import.
"""

import logging
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

# The parent decides how many cores are busy, so each library in a child keeps to one.
_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
_DYING_SECONDS = 5  # for a child whose pipe has closed to end by itself, with its own status

_PROGRAM = """
import gc, os, pickle, sys

# The pipes leave the standard streams first, as the called code may print or read.
requests = open(os.dup(0), "rb")
replies = open(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)

sys.path[:], module = pickle.load(requests)
gc.set_threshold(100_000)  # imports make many objects, and no garbage
__import__(module)
gc.freeze()

from biomedpy._utils.children import serve
serve(requests, replies)
"""


class ChildDiedError(Exception):
    """Its text says how."""


class Child:
    def __init__(self, module: str, *, search_path: list[str] | None = None, stderr: IO[bytes] | None = None) -> None:
        """The child imports `module` at once, while the caller goes on. It has our `sys.path` and stderr by default."""
        # In a group of its own, so that Ctrl-C reaches only the parent, which then stops it.
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._stopping = threading.Lock()
        with suppress(OSError):  # the first call will tell
            self._send((search_path or sys.path, module))

    @property
    def pid(self) -> int:
        return self._process.pid

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The function must be importable. An exception in it ends the child, as a crash does."""
        try:
            self._request(function, arguments)
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_DYING_SECONDS)
            status = self.stop()
            raise ChildDiedError(signal.strsignal(-status) if status < 0 else f"exit status {status}") from None

    def call_without_waiting(self, function: Callable[[], object]) -> None:
        """Its reply is never read, so it must be this child's last call."""
        with suppress(OSError):
            self._request(function, ())

    def stop(self) -> int:
        """Kills the child with whatever it started, and gives its exit status. Any thread may call it, and again."""
        with self._stopping:
            if self._process.returncode is None:
                with suppress(OSError):
                    self._kill()
            for pipe in (self._process.stdin, self._process.stdout):
                with suppress(OSError):
                    pipe.close()
            return self._process.wait()

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        else:
            os.killpg(self._process.pid, signal.SIGKILL)

    def _request(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        # As bytes, so that the imports of unpickling happen in the child's main thread, and not in its listener.
        self._send(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))

    def _send(self, message: Any) -> None:
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """The child's life. It ends with its parent, however that dies, since the pipe of requests then closes."""
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(Exception):
            while True:
                waiting.put(pickle.load(requests))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    logger = logging.getLogger("biomedpy")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    while True:
        function, arguments = pickle.loads(waiting.get())
        _reply(function(*arguments), replies)


def _reply(result: Any, replies: IO[bytes]) -> None:
    sys.stdout.flush()  # what the call printed, before the parent can stop this process
    pickler = pickle.Pickler(replies, pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # remembering every cell of a table would double the memory
    try:
        pickler.dump(result)
        replies.flush()
    except OSError:  # the parent has gone
        os._exit(0)
