"""The scores of a user's fitted estimator, from its predict_proba or its decision_function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.engines.base import TrainingError
from biomedpy.engines.estimator_libraries import probability_options, scores_pairs
from biomedpy.engines.scores import as_scores
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.scores import class_scores

_SMALLEST_PROBABILITY = 1e-300
_ROUNDING = 1e-6  # by which a probability may exceed 1
_CERTAIN_LOG_ODDS = 16.0
_AGREEMENT = 1e-5  # between two values of 2p - 1
_LEAST_SHARE_PREDICTED = 0.5  # of rows, in which the highest score must be the predicted class's
_SHARE_VOTED = 0.95  # of rows, from which the columns' votes explain its predictions. Ties may go either way


class Scoring(NamedTuple):
    scores: Callable[[Floats], Scores]  # of (row, input)
    are_log_odds: bool


def scoring_of(model: Any, examples: Floats, classes: int) -> Scoring:
    """Probabilities round to 0 and 1, which makes ties, so they come from the decision function where that is alike."""
    if not hasattr(model, "predict_proba"):
        if classes > 2:
            _check_columns_are_classes(model, examples, classes)
        return Scoring(lambda inputs: _by_decision(model, inputs, classes, softmax=False), are_log_odds=False)
    if _decisions_are_logits(model, examples, classes):
        return Scoring(lambda inputs: _by_decision(model, inputs, classes, softmax=True), are_log_odds=True)
    return Scoring(lambda inputs: _by_probability(model, inputs, classes), are_log_odds=True)


def _check_columns_are_classes(model: Any, examples: Floats, classes: int) -> None:
    """Three classes make three pairs, so the number of columns does not tell."""
    if scores_pairs(model):
        raise TrainingError(
            "the estimator scores pairs of classes, and an AUC needs one score for each class. "
            "Set decision_function_shape to ovr."
        )
    decisions = _decisions(model, examples, classes)
    try:
        predicted = np.asarray(model.predict(examples), np.intp).reshape(len(examples))
    except Exception:  # nothing else needs its `predict`
        return
    share_highest = np.mean(decisions.argmax(axis=1) == predicted)
    # A common class may be the highest column too, so pairs can agree with most predictions by luck.
    share_voted = _share_voted(decisions, predicted) if classes == 3 else 0.0
    are_pairs = share_voted >= _SHARE_VOTED and share_voted > share_highest
    if are_pairs or share_highest < _LEAST_SHARE_PREDICTED:
        raise TrainingError(
            "the highest column of the estimator's decision_function is often not the class that it predicts. "
            "It must give one score for each class, in the order of classes_."
        )


def _share_voted(decisions: Floats, predicted: Indices) -> float:
    """Of rows whose predicted class wins if the columns are 0 against 1, 0 against 2, and 1 against 2."""
    if decisions.min() >= 0:  # such as probabilities, which would all be votes for class 0
        return 0.0
    winners = np.where(decisions > 0, (0, 0, 1), (1, 2, 2))
    votes = np.stack([(winners == label).sum(axis=1) for label in range(3)], axis=1)
    return float(np.mean(votes.argmax(axis=1) == predicted))


def _decisions_are_logits(model: Any, examples: Floats, classes: int) -> bool:
    try:
        by_decision = _by_decision(model, examples, classes, softmax=True)
        by_probability = _by_probability(model, examples, classes)
    except (AttributeError, TrainingError):
        return False
    return np.allclose(np.tanh(by_decision / 2), np.tanh(by_probability / 2), rtol=0, atol=_AGREEMENT)


def _by_probability(model: Any, inputs: Floats, classes: int) -> Scores:
    given = model.predict_proba(inputs, **probability_options(model))
    probabilities = _checked(given, "predict_proba", len(inputs), classes)[:, _class_columns(model, classes)]
    if probabilities.min() < 0 or probabilities.max() > 1 + _ROUNDING:
        raise TrainingError("the estimator's predict_proba gave values outside 0 to 1.")
    in_favour = np.maximum(probabilities, _SMALLEST_PROBABILITY)
    against = np.maximum(1 - probabilities, _SMALLEST_PROBABILITY)
    log_odds = np.log(in_favour) - np.log(against)
    # What lies beyond certainty shrinks to its logarithm, or a forest's 0 would swamp any calibration.
    excess = np.maximum(np.abs(log_odds) - _CERTAIN_LOG_ODDS, 0)
    return as_scores(log_odds - np.sign(log_odds) * (excess - np.log1p(excess)))


def _by_decision(model: Any, inputs: Floats, classes: int, softmax: bool) -> Scores:
    return class_scores(_decisions(model, inputs, classes).T, softmax).astype(np.float32)


def _decisions(model: Any, inputs: Floats, classes: int) -> Floats:
    """(row, class), but of two classes only the positive one's."""
    given = np.asarray(model.decision_function(inputs))
    columns = _class_columns(model, classes)
    if classes > 2:
        return _checked(given, "decision_function", len(inputs), classes)[:, columns]
    if given.ndim == 1:
        given = given[:, np.newaxis]
    of_second = _checked(given, "decision_function", len(inputs), 1)  # the second of its classes_
    return of_second if columns[1] == 1 else -of_second


def _class_columns(model: Any, classes: int) -> Indices:
    """Each class's place among the scores, which follow the estimator's `classes_`."""
    listed = np.asarray(getattr(model, "classes_", ()))
    if listed.ndim == 1 and set(listed.tolist()) == set(range(classes)) and len(listed) == classes:
        return np.argsort(listed)
    return np.arange(classes)


def _checked(values: Any, method: str, rows: int, columns: int) -> Floats:
    values = np.asarray(values, np.float64)
    if values.shape != (rows, columns):
        wanted = "one score for each class" if columns > 1 else "one score, that of the second class,"
        raise TrainingError(f"the estimator's {method} must give {wanted} in a line for each row.")
    if not np.isfinite(values).all():
        raise TrainingError(f"the estimator's {method} gave NaN or infinity.")
    return values
