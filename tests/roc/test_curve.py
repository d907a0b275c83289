import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from biomedpy import InputError, roc


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(60) < rng.integers(1, 60)
    scores = (labels + rng.normal(size=60)).round(seed % 3)
    false_positive_rates, sensitivities, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    ours = roc.curve(labels, scores)
    np.testing.assert_allclose(1 - ours.specificity, false_positive_rates, atol=1e-12)
    np.testing.assert_allclose(ours.sensitivity, sensitivities, atol=1e-12)
    np.testing.assert_array_equal(ours.thresholds, thresholds)
    assert roc.auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    limit = rng.uniform(0.01, 0.99)
    assert roc.partial_auc(labels, scores, specificity=limit).mcclish == pytest.approx(
        roc_auc_score(labels, scores, max_fpr=1 - limit)
    )
    assert roc.partial_auc(labels, scores, sensitivity=0).raw == pytest.approx(ours.auc)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: roc.auc([1, 1], [1, 2]), "0 negative"),
        (lambda: roc.auc([], []), "both classes"),
        (lambda: roc.auc([1, 2], [1, 2]), "index 1 is 2"),
        (lambda: roc.auc(["M", "B"], [1, 2]), "named classes"),
        (lambda: roc.auc([0, 1], [1, None]), "1 of 2"),
        (lambda: roc.auc([0, 1], [1, np.inf]), "infinite"),
        (lambda: roc.auc([0, 1], [1]), "2 labels.*1 scores"),
        (lambda: roc.auc([0, 1], np.eye(2)), "shape"),
        (lambda: roc.auc_interval([0, 1], [1, 2], groups=["a", np.nan]), "missing.*index 1"),
        (lambda: roc.auc_interval([0, 1], [1, 2], groups=[pd.NA, "a"]), "missing.*index 0"),
        (lambda: roc.partial_auc([0, 1], [1, 2]), "sensitivity.*specificity"),
        (lambda: roc.partial_auc([0, 1], [1, 2], sensitivity=1), "below 1"),
        (lambda: roc.operating_point([0, 1], [1, 2], sensitivity=90), "such as 0.9"),
        (lambda: roc.operating_point([0, 1], [1, 2], sensitivity=0.9, specificity=0.9), "not both"),
        (lambda: roc.accuracy([0, 1], [0.2, 0.7]), "predictions must be 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_needs_no_slow_import():
    script = """
import sys
from biomedpy import roc
labels, scores = [0, 1, 0, 0, 1, 1, 0, 1], range(8)
roc.auc_interval(labels, scores), roc.binormal(labels, scores), roc.operating_point(labels, scores)
print(*{"scipy.stats", "scipy.optimize", "sklearn", "pandas", "numba", "matplotlib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
