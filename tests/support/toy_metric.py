"""A whole metric: the mean absolute error of the probabilities."""

import numpy as np

from biomedpy.outcomes.metrics import Metric


def _absolute_error(predictions, column, weights):
    errors = np.abs(predictions.probabilities[:, column] - predictions.truth[:, column])
    rows = weights.sum(axis=0, dtype=float)
    return errors @ weights / rows, rows


ABSOLUTE_ERROR = Metric("test absolute error", _absolute_error, sign=-1, adds_up=True)
