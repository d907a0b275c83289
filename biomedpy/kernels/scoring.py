"""The metrics and the calibration of any engine's scores."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.compiling import Kernel, inlined
from biomedpy.kernels.memory import score_stride, scratch_size
from biomedpy.kernels.platt import platt_scaling
from biomedpy.kernels.problem import AUC
from biomedpy.kernels.ranking import first_scored_class, mean_ranking_error
from biomedpy.kernels.rows import class_counts, class_starts
from biomedpy.kernels.simd import advance, doubles, floats, ints

Scores = NDArray[np.float32]  # (column, row): one column for two classes, else one per class
Link = NDArray[np.float64]  # (column, 2): the slope and the intercept from a score to log-odds

_MIN_SENSITIVITY = 0.9
_LOWEST_LOG_ODDS = -600.0  # so that no probability is 0


@Kernel
def _ranking_metrics(
    scores: Scores,
    starts: NDArray[np.int32],
    counts: NDArray[np.float64],
    scratch: NDArray[np.float32],
    metrics: NDArray[np.float64],
) -> None:
    for position in range(len(metrics)):
        error = mean_ranking_error(
            scores=floats(scores.ctypes.data),
            stride=scores.shape[1],
            classes=len(counts),
            starts=ints(starts.ctypes.data),
            class_totals=doubles(counts.ctypes.data),
            objective=AUC + position,
            min_sensitivity=_MIN_SENSITIVITY,
            scratch=np.int64(scratch.ctypes.data),
        )
        metrics[position] = 1 - error


@inlined
def _probability(score: float, link: Link, column: int) -> float:
    log_odds = link[column, 0] * score + link[column, 1]
    return 1 / (1 + math.exp(-max(log_odds, _LOWEST_LOG_ODDS)))


@Kernel
def _brier(scores: Scores, starts: NDArray[np.int32], link: Link) -> float:
    classes = len(starts) - 1
    squared_errors = 0.0
    for label in range(classes):
        for row in range(starts[label], starts[label + 1]):
            if classes == 2:
                squared_errors += (_probability(scores[0, row], link, 0) - label) ** 2
                continue
            # The sum over classes of (p / total - y)², expanded, where the total makes the probabilities sum to 1.
            total = 0.0
            squares = 0.0
            of_label = 0.0
            for column in range(classes):
                probability = _probability(scores[column, row], link, column)
                total += probability
                squares += probability * probability
                if column == label:
                    of_label = probability
            squared_errors += squares / (total * total) - 2 * of_label / total + 1
    return squared_errors / starts[classes]


@Kernel
def _calibrate(scores: Scores, starts: NDArray[np.int32], link: Link) -> None:
    """Each class against the rest."""
    classes = len(starts) - 1
    for column in range(len(scores)):
        label = first_scored_class(classes) + column
        column_scores = advance(floats(scores.ctypes.data), column * scores.shape[1])
        slope, intercept = platt_scaling(column_scores, starts[classes], starts[label], starts[label + 1])
        link[column, 0] = slope
        link[column, 1] = intercept


class Scorer:
    """Measures one set of scores after another, for rows that are sorted by class. It serves one thread."""

    def __init__(self, labels: NDArray[np.int32], classes: int) -> None:
        counts = class_counts(labels, classes)
        columns = 1 if classes == 2 else classes
        self._rows = len(labels)
        self._starts = class_starts(counts)
        self._counts = counts.astype(np.float64)
        self._scores = np.zeros((columns, score_stride(self._rows)), np.float32)
        self._scratch = np.zeros(scratch_size(self._rows), np.float32)

    def take(self, scores: Scores) -> Self:
        self._scores[:, : self._rows] = scores
        return self

    def ranking_metrics(self, count: int) -> list[float]:
        """The first `count` of: AUC, partial AUC index and specificity at 90% sensitivity. -inf for bad scores."""
        metrics = np.empty(count)
        _ranking_metrics(self._scores, self._starts, self._counts, self._scratch, metrics)
        return metrics.tolist()

    def brier(self, link: Link) -> float:
        return _brier(self._scores, self._starts, link)

    def calibration(self) -> Link:
        link = np.empty((len(self._scores), 2))
        _calibrate(self._scores, self._starts, link)
        return link
