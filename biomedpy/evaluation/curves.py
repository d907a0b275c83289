"""A configuration's ROC and calibration curves, over all of its splits."""

from typing import NamedTuple

import numpy as np

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.outcomes.predictions import Predictions

_ROWS_PER_BIN = 20
_MAX_BINS = 10
_ROC_POINTS = 401


class MeanRoc(NamedTuple):
    false_positive_rate: Floats
    sensitivity: Floats
    auc: float  # the mean of the splits' own


def usable(predictions: Predictions, column: int) -> bool:
    """Whether it has rows of the column's class and others too."""
    positive = predictions.truth[:, column]
    return bool(positive.any() and not positive.all())


def mean_roc(sets: list[Predictions], column: int) -> MeanRoc | None:
    """The splits' curves, averaged vertically (Fawcett 2006). Raw scores do not pool; curves do."""
    curves = [roc.curve(each.truth[:, column], each.scores[:, column]) for each in sets if usable(each, column)]
    if not curves:
        return None
    steps = np.linspace(0, 1, _ROC_POINTS)
    sensitivities = [np.interp(steps, 1 - curve.specificity, curve.sensitivity) for curve in curves]
    return MeanRoc(  # from the origin
        false_positive_rate=np.append(0, steps),
        sensitivity=np.append(0, np.mean(sensitivities, axis=0)),
        auc=float(np.mean([curve.auc for curve in curves])),
    )


def calibration(tested: list[Predictions], column: int, calibrated: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean predicted and the observed frequency, in bins of about equal size that keep ties together."""
    predicted = np.concatenate([(held.calibrated if calibrated else held.probabilities)[:, column] for held in tested])
    observed = np.concatenate([held.truth[:, column] for held in tested])
    distinct = len(np.unique(np.concatenate([held.rows for held in tested])))
    count = int(np.clip(distinct // _ROWS_PER_BIN, 1, _MAX_BINS))
    edges = np.quantile(predicted, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, predicted) / sizes, np.bincount(bins, observed) / sizes
