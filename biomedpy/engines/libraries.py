"""Keeps numpy's and scikit-learn's own threads out of a trial."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_turnstile = threading.Lock()  # held by a thread that wants to run alone, so that no other enters meanwhile
_inside: set[int] = set()  # the threads that are within `one_thread`
_inside_changed = threading.Condition()
_blas_limit = ExitStack()  # it is process-wide, so the first thread to enter sets it and the last to leave lifts it


@cache
def _controller() -> Any:
    import sklearn.ensemble  # noqa: F401  # loads the thread pools that the controller must find
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread(alone: bool = False) -> Iterator[None]:
    """Trials already fill the cores, and a library's own threads would make its sums depend on their number.

    `alone` waits until no other trial is in a library, and keeps them out. Only the outermost call can ask for that.
    """
    thread = threading.get_ident()
    if thread in _inside:
        yield
        return
    with ExitStack() as stack:
        if alone:
            stack.enter_context(_turnstile)
            _wait_until_empty()
            _enter(thread)
        else:
            with _turnstile:
                _enter(thread)
        stack.callback(_leave, thread)
        with _controller().select(user_api="openmp").limit(limits=1):  # which holds for this thread only
            yield


def _wait_until_empty() -> None:
    with _inside_changed:
        _inside_changed.wait_for(lambda: not _inside)


def _enter(thread: int) -> None:
    with _inside_changed:
        if not _inside:
            _blas_limit.enter_context(_controller().select(user_api="blas").limit(limits=1))
        _inside.add(thread)


def _leave(thread: int) -> None:
    with _inside_changed:
        _inside.remove(thread)
        if not _inside:
            _blas_limit.close()
            _inside_changed.notify_all()
