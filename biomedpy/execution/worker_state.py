"""What a worker's process keeps between the batches of one call of `explore`, and when it lets go of it.

It imports nothing slow, as `finish` runs on the worker's event loop.
"""

import array
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from typing import Any, Protocol
from weakref import WeakValueDictionary

from biomedpy.execution.local.children import ChildPool, Failures

_CALLER_POLL_SECONDS = 5
_CACHED_VALUES = 2


class Caller(Protocol):
    """The `explore` that a worker trains for."""

    def has_gone(self) -> bool: ...

    def report_long_trial(self, split_key: int, recipe_key: int, seconds: float) -> None: ...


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
    def __init__(self, caller: Caller | None) -> None:
        self.caller = caller  # None in a child process
        self.tables = RecentCache()
        self.preparations = RecentCache()
        self.children = ChildPool()
        self.failures = Failures()
        self.turn = threading.Lock()  # for tiny trials, which threads would slow by passing the GIL to and fro
        self.halt = array.array("i", [0])  # kernels read it, and stop once it is 1
        self.stopped = threading.Event()

    @property
    def is_halted(self) -> bool:
        return self.halt[0] == 1

    def stop(self) -> None:
        self.halt[0] = 1
        self.stopped.set()
        self.children.stop()


# The client's own tables, by their ids. Workers in its process use them without a copy.
local_tables: WeakValueDictionary[str, Any] = WeakValueDictionary()

_lock = threading.Lock()
_states: dict[str, WorkerState] = {}  # by the call's id
_finished_calls: deque[str] = deque(maxlen=100)


def state_of(call_id: str, caller: Caller | None) -> WorkerState:
    with _lock:
        return _states.get(call_id) or _new_state(call_id, caller)


def finish(call_id: str) -> None:
    """Stops the call's training in this process, and lets go of its data."""
    with _lock:
        _finished_calls.append(call_id)
        state = _states.pop(call_id, None)
    if state:
        state.stop()


def _new_state(call_id: str, caller: Caller | None) -> WorkerState:
    state = WorkerState(caller)
    if call_id in _finished_calls:  # a batch may start just after its call has finished
        state.stop()
        return state
    _states[call_id] = state
    if caller:
        threading.Thread(target=_drop_when_abandoned, args=(call_id, state, caller), daemon=True).start()
    return state


def _drop_when_abandoned(call_id: str, state: WorkerState, caller: Caller) -> None:
    """A client that was killed never says that it has finished."""
    while not state.stopped.wait(_CALLER_POLL_SECONDS):
        if caller.has_gone():
            with _lock:
                _states.pop(call_id, None)
            state.stop()
