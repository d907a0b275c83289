"""A configuration's ROC and calibration curves, over all of its splits."""

import numpy as np

from biomedpy import roc
from biomedpy.outcomes.predictions import Predictions

_ROWS_PER_BIN = 20
_MAX_BINS = 10


def usable(held: Predictions, column: int) -> bool:
    return 0 < held.truth[:, column].sum() < len(held.rows)


def mean_roc(tested: list[Predictions], column: int) -> tuple[np.ndarray, np.ndarray, float] | None:
    """1 - specificity, the splits' mean sensitivity there, and their mean AUC. Raw scores do not pool; curves do."""
    curves = [roc.curve(held.truth[:, column], held.scores[:, column]) for held in tested if usable(held, column)]
    if not curves:
        return None
    steps = np.linspace(0, 1, 401)
    sensitivity = np.mean([np.interp(steps, 1 - curve.specificity, curve.sensitivity) for curve in curves], axis=0)
    return np.r_[0, steps], np.r_[0, sensitivity], float(np.mean([curve.auc for curve in curves]))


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
