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

IDLE_SECONDS = 300  # a client that was killed never says that it has finished


class _Cell:
    def __init__(self) -> None:
        self.lock, self.value = threading.Lock(), None


class Shelf:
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


class Bench:
    def __init__(self) -> None:
        self.halt = array.array("i", [0])  # kernels stop once it is 1
        self.tables, self.preparations = Shelf(), Shelf()
        self.turn = threading.Lock()  # for tiny trials, which threads would slow by passing the GIL to and fro
        self.running, self.last_used = 0, time.monotonic()
        self.finished = threading.Event()


# The client's own tables, which workers in its process use without a copy.
at_hand: WeakValueDictionary[str, Any] = WeakValueDictionary()

_lock = threading.Lock()
_benches: dict[str, Bench] = {}
_finished: deque[str] = deque(maxlen=100)  # a batch may start just after its call has finished


@contextmanager
def bench_of(call: str) -> Iterator[Bench]:
    with _lock:
        bench = _benches.get(call) or Bench()
        if call in _finished:
            bench.halt[0] = 1
        elif call not in _benches:
            _benches[call] = bench
            threading.Thread(target=_clear_when_idle, args=(call, bench), daemon=True).start()
        bench.running += 1
    try:
        yield bench
    finally:
        with _lock:
            bench.running, bench.last_used = bench.running - 1, time.monotonic()


def _clear_when_idle(call: str, bench: Bench) -> None:
    while not bench.finished.wait(IDLE_SECONDS / 10):
        with _lock:
            if not bench.running and time.monotonic() - bench.last_used > IDLE_SECONDS:
                _benches.pop(call, None)
                return


def finish(call: str) -> None:
    """Stops the call's training in this process, and lets go of its data."""
    with _lock:
        _finished.append(call)
        if bench := _benches.pop(call, None):
            bench.halt[0] = 1
            bench.finished.set()
