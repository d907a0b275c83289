"""How the ROC statistics grow with the number of scores and, with --coverage, how often their intervals are right."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from biomedpy import roc

SIZES = (10_000, 100_000, 1_000_000)
# Patients, mean rows of each, prevalence, whether a patient's label varies, and the true AUC.
DESIGNS = (
    (60, 1, 0.5, False, 0.8),
    (200, 1, 0.05, False, 0.8),
    (400, 1, 0.5, False, 0.8),
    (8, 6, 0.5, False, 0.75),
    (8, 6, 0.5, True, 0.75),
    (20, 6, 0.3, False, 0.9),
    (20, 6, 0.3, True, 0.9),
    (100, 6, 0.3, False, 0.8),
    (100, 6, 0.3, True, 0.8),
)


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
        print(f"{name:24}", *(f"{f'{1000 * t:.1f} ({t / s:.1f})':>16}" for t, s in zip(times, sorts, strict=True)))
    in_sorts = timings["auc_interval"] / sorts
    print(f"DeLong grew {in_sorts[-1] / in_sorts[0]:.2f} times as fast as a sort.")
    if in_sorts[-1] > 3 * in_sorts[0]:
        raise SystemExit("That is faster than n log n.")


def simulate(rng: np.random.Generator, patients: int, rows: int, prevalence: float, varying: bool, area: float) -> list:
    """One study with two equally good scores. A patient's rows of one class have a correlation of 0.6."""
    patient = np.repeat(np.arange(patients), rng.integers(1, 2 * rows, patients))
    if varying:
        ill = rng.random(len(patient)) < rng.beta(2, 2 / prevalence - 2, patients)[patient]
    else:
        ill = patient < round(patients * prevalence)
    shared = rng.normal(size=(3, patients, 2))[:, patient, ill.astype(int)]
    noise = 0.6**0.5 * shared + 0.4**0.5 * rng.normal(size=shared.shape)
    shift = 2**0.5 * ndtri(area)
    a, b = shift * ill + (noise[0] + noise[1:]) / 2**0.5
    index = ndtr(shift + ndtri((np.arange(1000) + 0.5) / 10_000)).mean()
    groups = patient if rows > 1 else None
    bootstrap = {"sensitivity": 0.9, "groups": groups, "resamples": 400}
    youden = roc.operating_point(ill, a, groups=groups)
    intervals = [
        (roc.auc_interval(ill, a), area),
        (roc.auc_interval(ill, a, groups=groups), area),
        (roc.partial_auc_interval(ill, a, **bootstrap), index),
        (roc.accuracy(ill, a > shift / 2, groups=groups).sensitivity, ndtr(shift / 2)),
        (youden.sensitivity, ndtr(shift - youden.threshold)),
    ]
    tests = roc.compare_auc(ill, a, b, groups=groups), roc.compare_partial_auc(ill, a, b, **bootstrap)
    return [
        *(np.nan if interval.low is None else interval.low <= truth <= interval.high for interval, truth in intervals),
        *(test.p is not None and test.p < 0.05 for test in tests),
    ]


def coverage(studies: int) -> None:
    print("Covered, %: AUC by row, AUC, partial area, sensitivity, Youden's sensitivity. Rejected, %: AUC, partial.")
    for design in DESIGNS:
        rng = np.random.default_rng(0)
        rates = np.nanmean([simulate(rng, *design) for _ in range(studies)], axis=0)
        print(f"{design!s:28}", *(f"{100 * rate:6.1f}" for rate in rates), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coverage", action="store_true", help="simulate 1,000 studies of each design")
    if parser.parse_args().coverage:
        coverage(1000)
    else:
        growth()
