"""The figures by which trials are judged, each defined once, for rows with any weights.

The kernels, `roc` and `analysis.areas` have faster forms of the AUC, and tests/test_metrics.py holds them to these.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

METRIC = "test_auc"  # unless the user chooses another
SENSITIVITY = 0.9  # of the partial AUC and the specificity

Weighted = tuple[np.ndarray, np.ndarray]  # (draw,) the figure, and how much data it rests on: 0 where it is undefined


class Metric(NamedTuple):
    label: str
    weighted: Callable[[np.ndarray, np.ndarray, np.ndarray], Weighted]  # of truth, values and (row, draw) weights
    sign: int = 1  # -1 where less is better
    of_probabilities: bool = False  # then the classes' figures add up; those of scores are averaged


def _running(weights: np.ndarray) -> np.ndarray:
    """The sum of the first i rows, for i from 0. float32 is exact for these counts."""
    sums = np.zeros((len(weights) + 1, weights.shape[1]), np.float32)
    np.cumsum(weights, axis=0, dtype=np.float32, out=sums[1:])
    return sums


@np.errstate(invalid="ignore")
def auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Weighted:
    negatives = np.flatnonzero(~positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = _running(weights[negatives])
    low, high = (np.searchsorted(scores[negatives], scores[positive], side) for side in ("left", "right"))
    of_positives = weights[positive]
    pairs = of_positives.sum(axis=0, dtype=float) * below[-1]
    return ((below[low] + below[high]) * of_positives).sum(axis=0, dtype=float) / (2 * pairs), pairs


def _from_below(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The positives missed and the negatives cleared at each threshold, how many may be missed, and the pairs."""
    order = np.argsort(scores)
    edges = np.r_[0, np.flatnonzero(np.diff(scores[order])) + 1, len(order)]
    missed, cleared = (_running(weights[order] * side[order, None])[edges] for side in (positive, ~positive))
    positives = missed[-1].astype(float)
    return missed, cleared, np.round((1 - SENSITIVITY) * positives, 9), positives * cleared[-1]


@np.errstate(invalid="ignore")
def specificity(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Weighted:
    """At a real threshold, which cannot cut through tied scores."""
    missed, cleared, allowed, pairs = _from_below(positive, scores, weights)
    return (cleared * (missed <= allowed)).max(axis=0).astype(float) / cleared[-1], pairs


@np.errstate(divide="ignore", invalid="ignore")
def partial_auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Weighted:
    missed, cleared, allowed, pairs = _from_below(positive, scores, weights)
    step = np.diff(missed, axis=0)
    inside = np.where(step > 0, np.clip((allowed - missed[:-1]) / step, 0, 1), 0)  # of each block of tied scores
    heights = cleared[:-1] + inside * np.diff(cleared, axis=0) / 2
    return (inside * step * heights).sum(axis=0) / (allowed * cleared[-1]), pairs


@np.errstate(invalid="ignore")
def brier(positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> Weighted:
    rows = weights.sum(axis=0, dtype=float)
    return (probabilities - positive) ** 2 @ weights / rows, rows


METRICS = {
    "test_auc": Metric("test AUC", auc),
    "test_pauc": Metric("test partial AUC", partial_auc),
    "test_specificity": Metric("test specificity", specificity),
    "test_brier": Metric("test Brier score", brier, sign=-1, of_probabilities=True),
    "validation_auc": Metric("validation AUC", auc),
    "train_auc": Metric("training AUC", auc),
}
