"""The binomial and the multinomial model. Arrays are (row, column): one column for two classes, else one per class."""

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.engines.base import Sample
from biomedpy.predictors.scores import scored_classes


def targets_of(sample: Sample) -> Floats:
    """1 where the row is of the column's class."""
    indicators = np.eye(sample.classes)[sample.labels]
    return indicators[:, scored_classes(sample.classes).start :]


def probabilities_from(logits: Floats) -> Floats:
    from scipy.special import expit, softmax

    if logits.shape[1] == 1:
        return expit(logits)
    return softmax(logits, axis=1)


def null_logits(targets: Floats, row_weights: Floats) -> Floats:
    """(column,) those of the model without inputs, which predicts the classes' shares."""
    shares = row_weights @ targets / row_weights.sum()
    if len(shares) == 1:
        return np.log(shares / (1 - shares))
    return np.log(shares)


def log_losses(logits: Floats, targets: Floats) -> Floats:
    """(row,) the negative log-likelihoods."""
    true_logits = (logits * targets).sum(axis=1)
    if logits.shape[1] == 1:
        return np.logaddexp(0, logits[:, 0]) - true_logits
    return np.logaddexp.reduce(logits, axis=1) - true_logits
