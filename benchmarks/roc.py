"""How the ROC statistics grow with the number of scores and, with --coverage, how often their intervals are right."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from biomedpy import roc

SIZES = (10_000, 100_000, 1_000_000)
CORRELATION = 0.6  # of a patient's rows of one class


class Design(NamedTuple):
    patients: int
    mean_rows: int  # of a patient
    prevalence: float
    label_varies: bool  # among a patient's rows
    auc: float


DESIGNS = (
    Design(60, 1, 0.5, False, 0.8),
    Design(200, 1, 0.05, False, 0.8),
    Design(400, 1, 0.5, False, 0.8),
    Design(8, 6, 0.5, False, 0.75),
    Design(8, 6, 0.5, True, 0.75),
    Design(20, 6, 0.3, False, 0.9),
    Design(20, 6, 0.3, True, 0.9),
    Design(100, 6, 0.3, False, 0.8),
    Design(100, 6, 0.3, True, 0.8),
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
        cells = [f"{1000 * taken:.1f} ({taken / sort:.1f})" for taken, sort in zip(times, sorts, strict=True)]
        print(f"{name:24}", *(f"{cell:>16}" for cell in cells))
    in_sorts = timings["auc_interval"] / sorts
    print(f"DeLong grew {in_sorts[-1] / in_sorts[0]:.2f} times as fast as a sort.")
    if in_sorts[-1] > 3 * in_sorts[0]:
        raise SystemExit("That is faster than n log n.")


def draw_study(rng: np.random.Generator, design: Design, shift: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's patient and label, and (2, row) two equally good scores that share half of their noise."""
    patient = np.repeat(np.arange(design.patients), rng.integers(1, 2 * design.mean_rows, design.patients))
    if design.label_varies:
        ill = rng.random(len(patient)) < rng.beta(2, 2 / design.prevalence - 2, design.patients)[patient]
    else:
        ill = patient < round(design.patients * design.prevalence)
    of_patient = rng.normal(size=(3, design.patients, 2))[:, patient, ill.astype(int)]
    noise = CORRELATION**0.5 * of_patient + (1 - CORRELATION) ** 0.5 * rng.normal(size=of_patient.shape)
    return patient, ill, shift * ill + (noise[0] + noise[1:]) / 2**0.5


def covers(estimate: roc.Estimate, truth: float) -> float:
    return np.nan if estimate.low is None else estimate.low <= truth <= estimate.high


def rejects(test: roc.Comparison) -> bool:
    return test.p is not None and test.p < 0.05


def simulate(rng: np.random.Generator, design: Design) -> list[float]:
    shift = 2**0.5 * ndtri(design.auc)  # between the classes' means
    patient, ill, (a, b) = draw_study(rng, design, shift)
    groups = patient if design.mean_rows > 1 else None
    bootstrap = {"sensitivity": 0.9, "groups": groups, "resamples": 400}
    missed_shares = (np.arange(1000) + 0.5) / 10_000  # 1 - sensitivity, over the range
    true_index = ndtr(shift + ndtri(missed_shares)).mean()
    youden = roc.operating_point(ill, a, groups=groups)
    return [
        covers(roc.auc_interval(ill, a), design.auc),
        covers(roc.auc_interval(ill, a, groups=groups), design.auc),
        covers(roc.partial_auc_interval(ill, a, **bootstrap), true_index),
        covers(roc.accuracy(ill, a > shift / 2, groups=groups).sensitivity, ndtr(shift / 2)),
        covers(youden.sensitivity, ndtr(shift - youden.threshold)),
        rejects(roc.compare_auc(ill, a, b, groups=groups)),
        rejects(roc.compare_partial_auc(ill, a, b, **bootstrap)),
    ]


def coverage(studies: int) -> None:
    print("Covered, %: AUC by row, AUC, partial area, sensitivity, Youden's sensitivity. Rejected, %: AUC, partial.")
    for design in DESIGNS:
        rng = np.random.default_rng(0)
        rates = np.nanmean([simulate(rng, design) for _ in range(studies)], axis=0)
        print(f"{tuple(design)!s:28}", *(f"{100 * rate:6.1f}" for rate in rates), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coverage", action="store_true", help="simulate 1,000 studies of each design")
    if parser.parse_args().coverage:
        coverage(1000)
    else:
        growth()
