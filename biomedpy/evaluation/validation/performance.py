"""Discrimination, calibration and accuracy in one set of rows: the whole cohort, a site or a subgroup.

Each function judges one `column` of the predictions: the risk of the event, or of one class against the rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.withholding import WHY_WITHHELD
from biomedpy.evaluation.validation.cohort import count_patients
from biomedpy.outcomes.metrics import METRICS
from biomedpy.outcomes.predictions import Predictions
from biomedpy.roc._estimates import group_counts
from biomedpy.stats.auc import FEWEST_GROUPS
from biomedpy.stats.calibration import calibration
from biomedpy.stats.undefined import Undefined

Estimates = dict[str, roc.Estimate | Undefined]

MAIN_METRICS = ("auc", "calibration_intercept", "calibration_slope", "observed_expected")
RATES = ("sensitivity", "specificity", "ppv", "npv")

CONFUSION_COUNTS = ("true_positives", "false_positives", "true_negatives", "false_negatives")
WITHHELD = Undefined(WHY_WITHHELD)

_NO_EVENT = Undefined("no row had the event")
_ONLY_EVENTS = Undefined("every row had the event")


@dataclass(frozen=True)
class Performance:
    rows: int
    events: int
    patients: int | None  # None where the rows are independent
    expected_events: float  # the sum of the risks
    auc: roc.Estimate | Undefined
    calibration_intercept: roc.Estimate | Undefined
    calibration_slope: roc.Estimate | Undefined
    observed_expected: roc.Estimate | Undefined
    brier: float
    accuracy: roc.Accuracy | Undefined | None  # None without a threshold
    certain: int | None  # rows with a risk of exactly 0 or 1, which the intercept and the slope leave out
    certain_and_wrong: int | None  # both are None where they are withheld

    @property
    def rarer_outcome_rows(self) -> int:
        return min(self.events, self.rows - self.events)

    @property
    def main_metrics(self) -> Estimates:
        """By the names in MAIN_METRICS."""
        return {
            "auc": self.auc,
            "calibration_intercept": self.calibration_intercept,
            "calibration_slope": self.calibration_slope,
            "observed_expected": self.observed_expected,
        }

    @property
    def rates(self) -> Estimates:
        """By the names in RATES."""
        if self.accuracy is None:
            return dict.fromkeys(RATES, Undefined("there is no threshold"))
        if isinstance(self.accuracy, Undefined):
            return dict.fromkeys(RATES, self.accuracy)
        return {
            "sensitivity": self.accuracy.sensitivity or _NO_EVENT,
            "specificity": self.accuracy.specificity or _ONLY_EVENTS,
            "ppv": self.accuracy.ppv or Undefined("no row was called positive"),
            "npv": self.accuracy.npv or Undefined("every row was called positive"),
        }

    @property
    def estimates(self) -> Estimates:
        """All that have an interval."""
        return self.main_metrics | self.rates

    @property
    def confusion_counts(self) -> dict[str, int | None]:
        if isinstance(self.accuracy, roc.Accuracy):
            return {name: getattr(self.accuracy, name) for name in CONFUSION_COUNTS}
        return dict.fromkeys(CONFUSION_COUNTS)


@dataclass(frozen=True)
class Withheld:
    """In place of the Performance of a site or a subgroup whose outcomes may not be shown. It holds none of them."""

    rows: int
    patients: int | None

    events = expected_events = brier = certain = certain_and_wrong = None

    @property
    def main_metrics(self) -> Estimates:
        return dict.fromkeys(MAIN_METRICS, WITHHELD)

    @property
    def estimates(self) -> Estimates:
        return self.main_metrics | self.rates

    @property
    def rates(self) -> Estimates:
        return dict.fromkeys(RATES, WITHHELD)

    @property
    def confusion_counts(self) -> dict[str, int | None]:
        return dict.fromkeys(CONFUSION_COUNTS)


Part = Performance | Withheld


def withheld(predictions: Predictions) -> Withheld:
    return Withheld(len(predictions.rows), count_patients(predictions.groups))


def shown(parts: Mapping[str, Part]) -> dict[str, Performance]:
    return {name: part for name, part in parts.items() if isinstance(part, Performance)}


def performance(predictions: Predictions, column: int) -> Performance:
    truth = predictions.truth[:, column]
    risks = predictions.probabilities[:, column]
    groups = predictions.groups
    fit = calibration(truth, risks, groups)
    one_outcome = lacks_an_outcome(truth)
    called = called_positive(predictions, column)
    return Performance(
        rows=len(truth),
        events=int(truth.sum()),
        patients=count_patients(groups),
        expected_events=float(risks.sum()),
        auc=one_outcome or _auc(truth, risks, groups),
        calibration_intercept=one_outcome or fit.intercept,
        calibration_slope=one_outcome or fit.slope,
        observed_expected=fit.observed_expected,
        brier=_brier(predictions, column),
        accuracy=None if called is None else roc.accuracy(truth, called, groups=groups),
        certain=fit.certain,
        certain_and_wrong=fit.certain_and_wrong,
    )


def _auc(truth: NDArray[np.bool_], risks: Floats, groups: NDArray[np.int32] | None) -> roc.Estimate:
    """Too few groups give no interval, as in `roc` and `fit`."""
    auc = roc.auc_interval(truth, risks, groups=groups)
    has_few_groups = groups is not None and min(group_counts(truth, groups)) < FEWEST_GROUPS
    return roc.Estimate(auc.value) if has_few_groups else auc


def is_separated(auc: roc.Estimate | Undefined) -> bool:
    return isinstance(auc, roc.Estimate) and auc.value in (0, 1)


def lacks_an_outcome(truth: NDArray[np.bool_]) -> Undefined | None:
    """What stands in place of a metric that needs rows with the event and rows without it, if either is absent."""
    if not truth.any():
        return _NO_EVENT
    if truth.all():
        return _ONLY_EVENTS
    return None


def called_positive(predictions: Predictions, column: int) -> NDArray[np.bool_] | None:
    """Of several classes the likeliest is called. Of two, the event is called from the threshold up."""
    risks = predictions.probabilities
    if risks.shape[1] > 1:
        return risks.argmax(axis=1) == column
    if predictions.threshold is None:
        return None
    return risks[:, column] >= predictions.threshold


def _brier(predictions: Predictions, column: int) -> float:
    each_row_once = np.ones((len(predictions.rows), 1))
    scores, _ = METRICS["test_brier"].definition(predictions, column, each_row_once)
    return float(scores[0])
