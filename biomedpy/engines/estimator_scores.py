"""The scores of a user's fitted estimator, from its predict_proba or its decision_function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.engines.base import TrainingError
from biomedpy.engines.scores import as_scores
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.scores import class_scores, scored_classes

_SMALLEST_PROBABILITY = 1e-300
_ROUNDING = 1e-6  # by which a probability may exceed 1
_CERTAIN_LOG_ODDS = 16.0
_AGREEMENT = 1e-5  # between two values of 2p - 1


class Scoring(NamedTuple):
    scores: Callable[[Floats], Scores]  # of (row, input)
    are_log_odds: bool


def scoring_of(model: Any, examples: Floats, classes: int) -> Scoring:
    """Probabilities round to 0 and 1, which makes ties, so they come from the decision function where that is alike."""
    if not hasattr(model, "predict_proba"):
        return Scoring(lambda inputs: _by_decision(model, inputs, classes, softmax=False), are_log_odds=False)
    if _decisions_are_logits(model, examples, classes):
        return Scoring(lambda inputs: _by_decision(model, inputs, classes, softmax=True), are_log_odds=True)
    return Scoring(lambda inputs: _by_probability(model, inputs, classes), are_log_odds=True)


def _decisions_are_logits(model: Any, examples: Floats, classes: int) -> bool:
    try:
        by_decision = _by_decision(model, examples, classes, softmax=True)
        by_probability = _by_probability(model, examples, classes)
    except (AttributeError, TrainingError):
        return False
    return np.allclose(np.tanh(by_decision / 2), np.tanh(by_probability / 2), rtol=0, atol=_AGREEMENT)


def _by_probability(model: Any, inputs: Floats, classes: int) -> Scores:
    probabilities = _checked(model.predict_proba(inputs), "predict_proba", len(inputs), classes)
    if probabilities.min() < 0 or probabilities.max() > 1 + _ROUNDING:
        raise TrainingError("the estimator's predict_proba gave values outside 0 to 1.")
    in_favour = np.maximum(probabilities, _SMALLEST_PROBABILITY)
    against = np.maximum(1 - probabilities, _SMALLEST_PROBABILITY)
    log_odds = np.log(in_favour) - np.log(against)
    # What lies beyond certainty shrinks to its logarithm, or a forest's 0 would swamp any calibration.
    excess = np.maximum(np.abs(log_odds) - _CERTAIN_LOG_ODDS, 0)
    return as_scores(log_odds - np.sign(log_odds) * (excess - np.log1p(excess)))


def _by_decision(model: Any, inputs: Floats, classes: int, softmax: bool) -> Scores:
    decisions = np.reshape(model.decision_function(inputs), (len(inputs), -1))
    decisions = _checked(decisions, "decision_function", len(inputs), len(scored_classes(classes)))
    return class_scores(decisions.T, softmax).astype(np.float32)


def _checked(values: Any, method: str, rows: int, columns: int) -> Floats:
    values = np.asarray(values, np.float64)
    if values.shape != (rows, columns):
        raise TrainingError(f"the estimator's {method} must give {columns} columns, and a line for each row.")
    if not np.isfinite(values).all():
        raise TrainingError(f"the estimator's {method} gave NaN or infinity.")
    return values
