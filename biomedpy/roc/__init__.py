"""ROC statistics for scores from any source.

Labels are 1 (or True) for a positive case and 0 for a negative one. A higher score means "more likely positive",
ties count a half, and a curve is never flipped. `groups` names each row's patient, who then becomes the unit of
every interval and test. Intervals are 95%, and an estimate that is undefined is None.
"""

from biomedpy.roc._binormal import Binormal, binormal
from biomedpy.roc._bootstrap import compare_partial_auc, partial_auc_interval
from biomedpy.roc._chosen import expected_accuracy
from biomedpy.roc._curve import Curve, PartialArea, auc, curve, partial_auc
from biomedpy.roc._delong import auc_interval, compare_auc
from biomedpy.roc._estimates import Comparison, Estimate
from biomedpy.roc._points import Accuracy, OperatingPoint, accuracy, operating_point

__all__ = [
    "Accuracy",
    "Binormal",
    "Comparison",
    "Curve",
    "Estimate",
    "OperatingPoint",
    "PartialArea",
    "accuracy",
    "auc",
    "auc_interval",
    "binormal",
    "compare_auc",
    "compare_partial_auc",
    "curve",
    "expected_accuracy",
    "operating_point",
    "partial_auc",
    "partial_auc_interval",
]
