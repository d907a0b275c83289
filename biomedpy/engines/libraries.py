"""What the engines that run on numpy and scikit-learn share."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.engines.base import Sample, Trained
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors import Predictor

_turnstile = threading.Lock()  # held by a thread that wants to run alone, so that no other enters meanwhile
_changed = threading.Condition()
_blas_limit = ExitStack()
_inside: set[int] = set()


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
    if (me := threading.get_ident()) in _inside:
        yield
        return
    with ExitStack() as stack:
        with ExitStack() as briefly:
            (stack if alone else briefly).enter_context(_turnstile)
            with _changed:
                _changed.wait_for(lambda: not (alone and _inside))
                if not _inside:
                    _blas_limit.enter_context(_controller().select(user_api="blas").limit(limits=1))
                _inside.add(me)
                stack.callback(_leave, me)
        with _controller().select(user_api="openmp").limit(limits=1):
            yield


def _leave(thread: int) -> None:
    with _changed:
        _inside.remove(thread)
        if not _inside:  # the BLAS limit is process-wide, so the last thread to leave lifts it
            _blas_limit.close()
            _changed.notify_all()


def trained_as(predictor: Predictor, **more: Any) -> Trained:
    """For a predictor of log-odds that does its own scoring."""

    @one_thread()
    def score(sample: Sample) -> Scores:
        return np.ascontiguousarray(predictor.scores(sample.inputs.astype(np.float64)).T, np.float32)

    return Trained(score, 1.0, predictor=predictor, **more)


def as_scores(per_class: NDArray[Any]) -> Scores:
    """From (row, class)."""
    return (per_class.T[1:] if per_class.shape[1] == 2 else per_class.T).astype(np.float32)


def log_odds(probabilities: NDArray[Any], floor: float) -> Scores:
    return as_scores(np.log(probabilities + floor) - np.log(1 - probabilities + floor))


def squared_distances(inputs: NDArray[Any], points: NDArray[np.float64]) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """(row, point), a block of rows at a time to bound the memory."""
    step = max(1, 2**20 // len(points))
    for start in range(0, len(inputs), step):
        block = inputs[start : start + step].astype(np.float64)
        distances = (block**2).sum(axis=1)[:, None] - 2 * block @ points.T + (points**2).sum(axis=1)
        yield slice(start, start + step), np.maximum(distances, 0)
