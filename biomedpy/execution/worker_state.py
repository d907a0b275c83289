"""What a worker's process keeps between the batches of one call of `explore`, and when it lets go of it.

It imports nothing slow, as `finish` runs on the worker's event loop.
"""

import array
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from biomedpy.execution.local.children import ChildPool

IDLE_SECONDS = 300  # a client that was killed never says that it has finished


class _Cell:
    def __init__(self) -> None:
        self.lock, self.value = threading.Lock(), None


class RecentCache:
    """The two latest values. Threads that want the same one wait for the first to make it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cells: dict[Hashable, _Cell] = {}

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        with self._lock:
            cell = self._cells[key] = self._cells.pop(key) if key in self._cells else _Cell()
            if len(self._cells) > 2:
                del self._cells[next(iter(self._cells))]
        with cell.lock:
            if cell.value is None:
                cell.value = make()
            return cell.value


class WorkerState:
    def __init__(self) -> None:
        self.halt = array.array("i", [0])  # kernels stop once it is 1
        self.tables, self.preparations = RecentCache(), RecentCache()
        self.turn = threading.Lock()  # for tiny trials, which threads would slow by passing the GIL to and fro
        self.children = ChildPool()
        self.running, self.last_used = 0, time.monotonic()
        self.finished = threading.Event()


# The client's own tables, which workers in its process use without a copy.
local_tables: WeakValueDictionary[str, Any] = WeakValueDictionary()

_lock = threading.Lock()
_states: dict[str, WorkerState] = {}
_finished: deque[str] = deque(maxlen=100)  # a batch may start just after its call has finished


@contextmanager
def state_of(call: str) -> Iterator[WorkerState]:
    with _lock:
        state = _states.get(call) or WorkerState()
        if call in _finished:
            state.halt[0] = 1
        elif call not in _states:
            _states[call] = state
            threading.Thread(target=_clear_when_idle, args=(call, state), daemon=True).start()
        state.running += 1
    try:
        yield state
    finally:
        with _lock:
            state.running, state.last_used = state.running - 1, time.monotonic()


def _clear_when_idle(call: str, state: WorkerState) -> None:
    while not state.finished.wait(IDLE_SECONDS / 10):
        with _lock:
            if not state.running and time.monotonic() - state.last_used > IDLE_SECONDS:
                _states.pop(call, None)
                state.children.stop()
                return


def finish(call: str) -> None:
    """Stops the call's training in this process, and lets go of its data."""
    with _lock:
        _finished.append(call)
        if state := _states.pop(call, None):
            state.halt[0] = 1
            state.finished.set()
            state.children.stop()
