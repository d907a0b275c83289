"""How the time of the ROC statistics grows with the number of scores."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from biomedpy import roc

SIZES = (10_000, 100_000, 1_000_000)


def seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def growth() -> None:
    """Fails if DeLong's time, as a multiple of one sort's, grows threefold. A quadratic method's would grow 70-fold."""
    rng = np.random.default_rng(0)
    timings: dict[str, list[float]] = {}
    for size in SIZES:
        labels = rng.random(size) < 0.3
        a, b = labels + rng.normal(size=(2, size))
        calls = {
            "numpy's argsort": partial(np.argsort, a),
            "auc_interval": partial(roc.auc_interval, labels, a),
            "compare_auc": partial(roc.compare_auc, labels, a, b),
            "auc_interval, groups": partial(roc.auc_interval, labels, a, groups=np.arange(size) // 4),
            "binormal": partial(roc.binormal, labels, a),
            "partial_auc_interval": partial(roc.partial_auc_interval, labels, a, sensitivity=0.9),
        }
        for name, call in calls.items():
            timings.setdefault(name, []).append(seconds(call))
    sorts = np.array(timings.pop("numpy's argsort"))
    print(f"{'CPU ms (sorts)':24}", *(f"{size:>16,}" for size in SIZES))
    for name, times in timings.items():
        cells = [f"{1000 * taken:.1f} ({taken / sort:.1f})" for taken, sort in zip(times, sorts, strict=True)]
        print(f"{name:24}", *(f"{cell:>16}" for cell in cells))
    in_sorts = timings["auc_interval"] / sorts
    print(f"DeLong grew {in_sorts[-1] / in_sorts[0]:.2f} times as fast as a sort.")
    if in_sorts[-1] > 3 * in_sorts[0]:
        raise SystemExit("That is faster than n log n.")


if __name__ == "__main__":
    growth()
