"""What the engines that run on numpy and scikit-learn share."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.scoring import Scores

_lock = threading.Lock()
_blas_limit = ExitStack()
_inside = 0


@cache
def _controller() -> Any:
    import sklearn.ensemble  # noqa: F401  # loads the thread pools that the controller must find
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Trials already fill the cores, and a library's own threads would make its sums depend on their number."""
    global _inside
    with _lock:  # the BLAS limit is process-wide, so the last thread to leave lifts it
        if _inside == 0:
            _blas_limit.enter_context(_controller().select(user_api="blas").limit(limits=1))
        _inside += 1
    try:
        with _controller().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _inside -= 1
            if _inside == 0:
                _blas_limit.close()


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
