import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from biomedpy import roc


@pytest.mark.parametrize("seed", range(8))
def test_points_are_the_best_that_any_threshold_achieves(seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(40) < 10
    scores = (labels + rng.normal(size=40)).round(seed % 2)
    tried = [((scores[labels] >= t).mean(), (scores[~labels] < t).mean()) for t in [*scores, np.inf]]

    def achieved(**required):
        point = roc.operating_point(labels, scores, **required)
        return point.sensitivity.value, point.specificity.value

    assert achieved() == max(tried, key=lambda pair: (round(sum(pair), 9), pair[0]))
    for limit in 0, 0.7, 0.85, 0.9, 1:
        assert achieved(sensitivity=limit) == max((p for p in tried if p[0] >= limit), key=lambda p: p[::-1])
        assert achieved(specificity=limit) == max(p for p in tried if p[1] >= limit)


def test_accuracy_has_wilson_intervals():
    labels, predictions = np.random.default_rng(0).random((2, 50)) < 0.4
    tn, fp, fn, tp = confusion_matrix(labels, predictions).ravel()
    ours = roc.accuracy(labels, predictions)
    assert (ours.true_negatives, ours.false_positives, ours.false_negatives, ours.true_positives) == (tn, fp, fn, tp)
    counts = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (right, wrong) in counts.items():
        test, estimate = binomtest(right, right + wrong), getattr(ours, name)
        expected = (test.statistic, *test.proportion_ci(method="wilson"))
        assert (estimate.value, estimate.low, estimate.high) == pytest.approx(expected)


def test_a_rate_without_cases_is_none():
    point = roc.operating_point([0, 0, 1, 1], [5, 5, 5, 5], specificity=0.9)
    assert (point.threshold, point.ppv, point.npv.value) == (np.inf, None, 0.5)
    assert roc.accuracy([0, 0], [0, 1]).sensitivity is None
    assert roc.accuracy([1, 1, 0], [0, 1, 0], groups=["a", "a", "b"]).sensitivity == roc.Estimate(0.5)
