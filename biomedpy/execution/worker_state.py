"""What a worker's process keeps between the batches of one call of `explore`, and when it lets go of it.

It imports nothing slow, as `finish` runs on the worker's event loop.
"""

import array
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from biomedpy.execution.local.children import ChildPool

IDLE_SECONDS = 300  # a client that was killed never says that it has finished
_CACHED_VALUES = 2


class _CacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.value: Any = None


class RecentCache:
    """The values that were asked for last. Threads that want the same one wait for the first to make it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, _CacheEntry] = OrderedDict()  # the oldest first

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """If `make` gives None, the next caller's is tried."""
        with self._lock:
            entry = self._entries.pop(key, None) or _CacheEntry()
            self._entries[key] = entry
            if len(self._entries) > _CACHED_VALUES:
                self._entries.popitem(last=False)
        with entry.lock:
            if entry.value is None:
                entry.value = make()
            return entry.value


class WorkerState:
    def __init__(self) -> None:
        self.tables = RecentCache()
        self.preparations = RecentCache()
        self.children = ChildPool()
        self.turn = threading.Lock()  # for tiny trials, which threads would slow by passing the GIL to and fro
        self.halt = array.array("i", [0])  # kernels read it, and stop once it is 1
        self.stopped = threading.Event()
        self.running_batches = 0
        self.last_used = time.monotonic()

    @property
    def is_halted(self) -> bool:
        return self.halt[0] == 1

    @property
    def is_abandoned(self) -> bool:
        return self.running_batches == 0 and time.monotonic() - self.last_used > IDLE_SECONDS

    def stop(self) -> None:
        self.halt[0] = 1
        self.stopped.set()
        self.children.stop()


# The client's own tables, by their ids. Workers in its process use them without a copy.
local_tables: WeakValueDictionary[str, Any] = WeakValueDictionary()

_lock = threading.Lock()
_states: dict[str, WorkerState] = {}  # by the call's id
_finished_calls: deque[str] = deque(maxlen=100)


@contextmanager
def state_of(call_id: str) -> Iterator[WorkerState]:
    """Around the training of a batch."""
    with _lock:
        state = _states.get(call_id) or _new_state(call_id)
        state.running_batches += 1
    try:
        yield state
    finally:
        with _lock:
            state.running_batches -= 1
            state.last_used = time.monotonic()


def finish(call_id: str) -> None:
    """Stops the call's training in this process, and lets go of its data."""
    with _lock:
        _finished_calls.append(call_id)
        if call_id in _states:
            _states.pop(call_id).stop()


def _new_state(call_id: str) -> WorkerState:
    state = WorkerState()
    if call_id in _finished_calls:  # a batch may start just after its call has finished
        state.stop()
    else:
        _states[call_id] = state
        threading.Thread(target=_drop_when_abandoned, args=(call_id, state), daemon=True).start()
    return state


def _drop_when_abandoned(call_id: str, state: WorkerState) -> None:
    while not state.stopped.wait(IDLE_SECONDS / 10):
        with _lock:
            if state.is_abandoned:
                _states.pop(call_id, None)
                state.stop()
