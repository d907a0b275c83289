import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import oracles

from biomedpy.kernels.scoring import Scorer

SHAPES = {
    "continuous": lambda x: x,
    "ratings": np.round,
    "saturated": lambda x: np.tanh(8 * x),
    "constant": np.zeros_like,
    "signed zeros": lambda x: np.where(np.abs(x) < 1, np.copysign(0.0, x), x),
    "outliers": lambda x: np.where(np.abs(x) > 2.5, 3e38 * np.sign(x), x),
    "heavy tails": lambda x: np.exp(9 * x),
    "subnormal": lambda x: x * 1e-43,
    "large offset": lambda x: 1e5 + x / 20,
    "reversed": lambda x: -x,
}


def judge(labels, scores):
    return Scorer(labels, int(labels.max()) + 1).take(np.atleast_2d(scores))


@pytest.mark.parametrize("shape", SHAPES)
def test_ranking_metrics_match_scikit_learn(shape):
    random = np.random.default_rng(1)
    sizes = [(1, 1), (99, 1), (1, 40), (10, 10), (32, 32), (33, 100), (500, 500), (3000, 700), (900, 5000)]
    for counts in [*sizes, *random.integers(1, 400, (12, 2))]:
        labels = np.repeat([0, 1], counts)
        scores = SHAPES[shape](random.normal(size=len(labels)) + labels).astype(np.float32)
        expected = [roc_auc_score(labels, scores.astype(float))]
        expected += [oracles.ranking(name, labels, scores.astype(float)) for name in ("pauc", "specificity")]
        assert judge(labels, scores).ranking_metrics(3) == pytest.approx(expected, abs=1e-12), counts


def test_several_classes_average_one_against_rest():
    labels = np.repeat([0, 1, 2, 3], [70, 3, 200, 41])
    scores = np.round(np.random.default_rng(0).normal(size=(4, len(labels))) + np.eye(4)[labels].T, 1)
    expected = [
        np.mean([oracles.ranking(name, labels == c, scores[c]) for c in range(4)])
        for name in ("auc", "pauc", "specificity")
    ]
    assert judge(labels, scores).ranking_metrics(3) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [0, 69])
def test_a_score_that_is_not_finite_never_wins(bad, row):
    scores = np.arange(70.0)
    scores[row] = bad
    assert judge(np.repeat([0, 1], 35), scores).ranking_metrics(3) == [-np.inf] * 3


def test_calibration_is_a_logistic_regression_on_smoothed_targets():
    labels = np.repeat([0, 1], [400, 30])
    scores = (50 + 0.01 * (np.random.default_rng(0).normal(size=430) + 1.5 * labels)).astype(np.float32)
    [[slope, intercept]] = judge(labels, scores).calibration()
    targets = np.where(labels, 31 / 32, 1 / 402)
    standard = (scores[:, None].astype(float) - 50) * 100
    model = LogisticRegression(C=np.inf, tol=1e-10).fit(
        np.vstack([standard, standard]), np.repeat([1, 0], 430), sample_weight=np.r_[targets, 1 - targets]
    )
    found = expit(slope * scores.astype(float) + intercept)
    np.testing.assert_allclose(found, model.predict_proba(standard)[:, 1], atol=1e-4)


def test_several_classes_are_each_calibrated_against_the_rest():
    labels = np.repeat([0, 1, 2], [40, 25, 33])
    scores = np.random.default_rng(0).normal(size=(3, len(labels))) + np.eye(3)[labels].T
    for label, link in enumerate(judge(labels, scores).calibration()):
        is_positive = labels == label
        order = np.argsort(is_positive, kind="stable")
        [alone] = judge(is_positive[order].astype(int), scores[label, order]).calibration()
        assert link == pytest.approx(alone, abs=1e-4)


def test_a_scorer_keeps_nothing_of_earlier_scores():
    labels = np.repeat([0, 1], [700, 333])
    earlier, later = np.random.default_rng(0).normal(size=(2, 1, len(labels))) + labels
    used = judge(labels, np.round(earlier))
    used.ranking_metrics(3)
    assert used.take(later).ranking_metrics(3) == judge(labels, later).ranking_metrics(3)


def test_rows_must_be_sorted_by_class():
    with pytest.raises(ValueError, match="sorted"):
        Scorer(np.array([0, 1, 0]), 2)


def test_calibration_never_flips_or_explodes():
    labels = np.repeat([0, 1], [30, 10])
    for scores in (-1.0 * labels, 1e6 * labels, 0.0 * labels):
        [[slope, intercept]] = judge(labels, scores).calibration()
        assert slope >= 0
        assert expit(slope * scores + intercept).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_brier_score_matches_scikit_learn(classes):
    labels = np.repeat(np.arange(classes), 37)
    columns = 1 if classes == 2 else classes
    scores = np.random.default_rng(0).normal(size=(columns, len(labels))).astype(np.float32)
    probabilities = expit(2 * scores.T.astype(float) - 0.3)
    if classes == 2:
        expected = brier_score_loss(labels, probabilities[:, 0])
    else:
        expected = brier_score_loss(labels, probabilities / probabilities.sum(axis=1, keepdims=True))
    assert judge(labels, scores).brier(np.array([[2, -0.3]] * columns)) == pytest.approx(expected)
