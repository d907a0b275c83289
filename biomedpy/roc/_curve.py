"""The empirical curve and the areas under it. One sort and one tie rule lie under every statistic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biomedpy.errors import InputError
from biomedpy.roc._inputs import as_labels, as_scores, check_limit


@dataclass(frozen=True, eq=False)
class Curve:
    """One point for each distinct score, from the highest down, after a first point whose threshold is infinity.

    A case is called positive when its score is at least the threshold.

    Attributes:
        thresholds: Each point's threshold, falling.
        true_positives: How many positive cases reach each threshold.
        false_positives: How many negative cases do.

    Example:
        >>> from biomedpy import roc
        >>> points = roc.curve([0, 1, 0, 1], [1, 2, 3, 4])
        >>> points.true_positives.tolist(), points.false_positives.tolist()
        ([0, 1, 1, 2, 2], [0, 0, 1, 1, 2])
        >>> points.auc, points.thresholds[points.youden_indices].tolist()
        (0.75, [2.0, 4.0])
    """

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @property
    def sensitivity(self) -> np.ndarray:
        """At each point, the share of positive cases that are called positive."""
        return self.true_positives / self.true_positives[-1]

    @property
    def specificity(self) -> np.ndarray:
        """At each point, the share of negative cases that are called negative."""
        return (self.false_positives[-1] - self.false_positives) / self.false_positives[-1]

    @property
    def auc(self) -> float:
        """The trapezoidal area under the curve."""
        hits, alarms = self.true_positives, self.false_positives
        return float(np.diff(alarms) @ (hits[1:] + hits[:-1]) / (2 * hits[-1] * alarms[-1]))

    @property
    def youden_indices(self) -> np.ndarray:
        """The points with the largest sensitivity + specificity, highest sensitivity first."""
        hits, alarms = self.true_positives, self.false_positives
        gain = hits * alarms[-1] - alarms * hits[-1]  # In whole numbers, so that equal points stay equal.
        return np.flatnonzero(gain == gain.max())[::-1]


@dataclass(frozen=True)
class PartialArea:
    """The area over a range of sensitivity or specificity, on three scales.

    Attributes:
        raw: The area itself, which is at most the range's width.
        index: The area over that width: the mean specificity, or sensitivity, there (Jiang et al. 1996).
        mcclish: The area rescaled so that chance is 0.5 and perfection 1 (McClish 1989).

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]
        >>> area = roc.partial_auc(labels, scores, specificity=0.8)
        >>> round(area.raw, 3), round(area.index, 3), round(area.mcclish, 3)
        (0.133, 0.667, 0.815)
    """

    raw: float
    index: float
    mcclish: float


def curve(labels: ArrayLike, scores: ArrayLike) -> Curve:
    """The empirical ROC curve.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.

    Returns:
        The curve, with a point for each distinct score.

    Example:
        >>> from biomedpy import roc
        >>> points = roc.curve([0, 1, 0, 1], [1, 2, 3, 4])
        >>> points.thresholds.tolist()
        [inf, 4.0, 3.0, 2.0, 1.0]
        >>> points.sensitivity.tolist(), points.specificity.tolist()
        ([0.0, 0.5, 0.5, 1.0, 1.0], [1.0, 1.0, 0.5, 0.5, 0.0])
    """
    positive = as_labels(labels)
    return ranked(positive, as_scores(scores, len(positive)))[0]


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The area under the empirical curve: the chance that a positive case outscores a negative one.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.

    Returns:
        The area, from 0 to 1. A tie counts a half.

    Example:
        >>> from biomedpy import roc
        >>> roc.auc([0, 0, 1, 1], [1, 2, 2, 3])
        0.875
    """
    return curve(labels, scores).auc


def partial_auc(
    labels: ArrayLike, scores: ArrayLike, *, sensitivity: float | None = None, specificity: float | None = None
) -> PartialArea:
    """The area where the sensitivity, or else the specificity, is above the given fraction.

    Args:
        labels: 1 or True for each positive case, and 0 or False for each negative one.
        scores: A number for each case, higher where it is more likely positive.
        sensitivity: The range is from this sensitivity, below 1, up to 1.
        specificity: The same for specificity. Give exactly one of the two.

    Returns:
        The area on three scales.

    Example:
        >>> from biomedpy import roc
        >>> labels, scores = [0] * 20 + [1] * 20, [*range(20), *range(10, 30)]
        >>> round(roc.partial_auc(labels, scores, sensitivity=0.9).index, 2)
        0.55
    """
    positive = as_labels(labels)
    positive, oriented, width = orient(positive, as_scores(scores, len(positive)), sensitivity, specificity)
    points = ranked(positive, oriented)[0]
    index = float(area_index(points.true_positives, points.false_positives, width))
    return PartialArea(index * width, index, (1 + (index - width / 2) / (1 - width / 2)) / 2)


def ranked(positive: np.ndarray, scores: np.ndarray) -> tuple[Curve, np.ndarray]:
    """The curve, and each row's level: 0 for the highest score, 1 for the next distinct one, and so on."""
    distinct, levels = np.unique(-scores, return_inverse=True)
    hits, alarms = (
        np.bincount(levels[rows] + 1, minlength=len(distinct) + 1).cumsum() for rows in (positive, ~positive)
    )
    return Curve(np.append(np.inf, -distinct), hits, alarms), levels


def orient(
    positive: np.ndarray, scores: np.ndarray, sensitivity: float | None, specificity: float | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Labels and scores whose curve begins with the wanted range, and the range's width.

    High sensitivity is high specificity with the classes swapped and the scores reversed.
    """
    check_limit(sensitivity, specificity)
    if sensitivity is not None and sensitivity < 1:
        return ~positive, -scores, 1 - sensitivity
    if specificity is not None and specificity < 1:
        return positive, scores, 1 - specificity
    raise InputError("A partial area needs a sensitivity or a specificity below 1, such as sensitivity=0.9.")


def area_index(hits: np.ndarray, alarms: np.ndarray, width: float) -> np.ndarray:
    """Mean sensitivity over false-positive fractions 0 to `width`, from cumulative counts [..., points]."""
    limit = width * alarms[..., -1:]
    inside = np.diff(np.minimum(alarms, limit))
    share = inside / np.maximum(np.diff(alarms), 1)
    heights = hits[..., :-1] + np.diff(hits) * share / 2
    return np.minimum((inside * heights).sum(axis=-1) / (limit[..., 0] * hits[..., -1]), 1)


def corners(points: Curve) -> np.ndarray:
    """The points that end runs of truth states. The rest lie inside a stretch of one class, and add nothing."""
    no_hits, no_alarms = np.diff(points.true_positives) == 0, np.diff(points.false_positives) == 0
    inside_run = (no_hits[1:] & no_hits[:-1]) | (no_alarms[1:] & no_alarms[:-1])
    return np.flatnonzero(np.concatenate([[True], ~inside_run, [True]]))


def thin(points: Curve, indices: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the indexed points at most, with both ends, chosen to keep the curve's shape."""
    if len(indices) <= count:
        return indices
    travelled = points.sensitivity[indices] - points.specificity[indices]
    # Even steps through the points follow the stretches where the classes mix.
    by_number = np.linspace(0, len(indices) - 1, count // 2).round().astype(int)
    # Even steps along the curve keep both ends of every long segment.
    by_length = np.searchsorted(travelled, np.linspace(travelled[0], travelled[-1], count // 4 + 2)[1:-1])
    return indices[np.unique(np.concatenate([by_number, by_length - 1, by_length]))]
