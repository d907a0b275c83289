"""Processes that train for a worker's threads: for users' code, which may crash, and for fits that hold the GIL."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from biomedpy._utils.children import ChildDiedError, KeptChild

_WORKER_MODULE = "biomedpy.execution.worker"


class Failures:
    """A used child may fail a sound trial, for what an earlier one did to it. But a new child costs seconds."""

    def __init__(self) -> None:
        self._repeats: Counter[str] = Counter()

    def doubts(self, failure: str) -> bool:
        """Whether to try again in a new child: the 1st, 2nd, 4th time and so on, while those fail in the same way."""
        self._repeats[_kind_of(failure)] += 1
        return self._repeats[_kind_of(failure)].bit_count() == 1

    def compare(self, in_used_child: str, in_new_child: str) -> None:
        if _kind_of(in_used_child) != _kind_of(in_new_child):
            del self._repeats[_kind_of(in_used_child)]


def _kind_of(failure: str) -> str:
    """Without its numbers, which may differ in every trial."""
    return re.sub(r"[-+.\w]*\d\w*", "", failure)


class ChildPool:
    """One child for each thread that asks at the same time. A child starts when it is first needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_open = True
        self._running: set[KeptChild] = set()
        self._idle: list[KeptChild] = []

    @contextmanager
    def lend(self, new: bool = False) -> Iterator[KeptChild]:
        """A `new` child has trained nothing yet."""
        child = self._take(new)
        try:
            yield child
        except BaseException:
            self.retire(child)
            raise
        if child in self._running:
            child.is_used = True
            self._idle.append(child)

    def retire(self, child: KeptChild) -> None:
        """One that is lent."""
        child.stop()
        with self._lock:
            self._running.discard(child)

    def _take(self, new: bool) -> KeptChild:
        with self._lock:
            if not self._is_open:
                raise ChildDiedError("stopped")
            if self._idle and not new:
                return self._idle.pop()
            child = KeptChild(_WORKER_MODULE)
            self._running.add(child)
            return child

    def stop(self) -> None:
        with self._lock:
            self._is_open = False
            children = list(self._running)
        for child in children:
            child.ask_to_stop()
        for child in children:
            child.stop()
