"""Times a user's estimator from outside its process, where a hang cannot stop the clock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from biomedpy._utils.children import KeptChild, tell_parent
from biomedpy.engines.estimator import Stage

_TICK_SECONDS = 0.1
_LONGEST_TICK_SECONDS = 2.0  # a longer one means that this process was suspended, and could hear nothing
_FIRST_REPORT_SECONDS = 10.0
_REPORT_GROWTH = 1.2


class _CompilerListener(event.Listener):
    def notify(self, happening: event.Event) -> None:
        if threading.current_thread() is threading.main_thread():  # which alone may write to the parent
            super().notify(happening)

    def on_start(self, _: event.Event) -> None:
        tell_parent(Stage.COMPILING)

    def on_end(self, _: event.Event) -> None:
        tell_parent(Stage.COMPILED)


def watched(function: Callable[..., Any], *arguments: Any) -> Any:
    """The child's side of a call that a watchdog hears."""
    tell_parent(Stage.BEGUN)
    with event.install_listener("numba:compiler_lock", _CompilerListener()):
        return function(*arguments)


class Watchdog:
    """Of one trial, until the child replies. The clock stands only while a new child starts, and while it compiles.

    The limit is on the time since training began. A trial that runs long with no limit upon it, as in an import, is
    reported, ever more rarely.
    """

    def __init__(self, limit: float | None, report: Callable[[float], None]) -> None:
        self.seconds = 0.0
        self._limit = limit
        self._deadline: float | None = None  # in those seconds
        self._report = report
        self._next_report = _FIRST_REPORT_SECONDS
        self._lock = threading.Lock()
        self._has_begun = False
        self._compilations = 0  # under way, one within another
        self._last_reading = time.monotonic()

    @property
    def has_expired(self) -> bool:
        return self._deadline is not None and self.seconds > self._deadline

    def hear(self, stage: Stage) -> None:
        with self._lock:
            self._read_clock()
            self._has_begun = True
            if stage is Stage.COMPILING:
                self._compilations += 1
            elif stage is Stage.COMPILED:
                self._compilations -= 1
            elif stage is Stage.TRAINING and self._limit is not None and self._deadline is None:
                self._deadline = self.seconds + self._limit

    @contextmanager
    def watching(self, child: KeptChild) -> Iterator[None]:
        """It stops the child at the limit."""
        if child.is_used:  # an earlier trial's thread may keep it from saying anything
            self.hear(Stage.BEGUN)
        is_done = threading.Event()
        thread = threading.Thread(target=self._watch, args=(child, is_done), daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_done.set()
            thread.join()

    def _watch(self, child: KeptChild, is_done: threading.Event) -> None:
        while not is_done.wait(_TICK_SECONDS):
            with self._lock:
                self._read_clock()
            if self.has_expired:
                child.stop()
                return
            if self._deadline is None and self.seconds > self._next_report:
                self._next_report = _REPORT_GROWTH * self.seconds
                self._report(self.seconds)

    def _read_clock(self) -> None:
        now = time.monotonic()
        if self._has_begun and not self._compilations:
            self.seconds += min(now - self._last_reading, _LONGEST_TICK_SECONDS)
        self._last_reading = now
