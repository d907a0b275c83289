"""Processes that train for a worker's threads: for users' code, which may crash, and for fits that hold the GIL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from biomedpy._utils.children import Child, ChildDiedError

_WORKER_MODULE = "biomedpy.execution.worker"


class ChildPool:
    """One child for each thread that asks at the same time. A child starts when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_open = True
        self._started: list[Child] = []
        self._idle: list[Child] = []

    @contextmanager
    def lend(self) -> Iterator[Child]:
        child = self._take()
        yield child
        self._idle.append(child)  # not reached after an error, which may have left the child dead

    def _take(self) -> Child:
        with self._lock:
            if not self._is_open:
                raise ChildDiedError("stopped")
            if self._idle:
                return self._idle.pop()
            child = Child(_WORKER_MODULE)
            self._started.append(child)
            return child

    def stop(self) -> None:
        with self._lock:
            self._is_open = False
        for child in self._started:
            child.stop()
