import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr

from biomedpy import roc


def draw(rng, rows, a, b):
    labels = np.arange(rows) % 2
    return labels, (rng.normal(size=rows) + a * labels) / np.where(labels, b, 1)


@pytest.mark.parametrize("seed", range(3))
def test_runs_of_truth_states_give_the_fit_to_every_score(seed):
    labels, scores = draw(np.random.default_rng(seed), 24, 1, 0.7)
    in_order = labels[np.argsort(scores)]

    def loss(x):
        cuts = np.concatenate([[-np.inf], np.cumsum([x[2], *np.exp(x[3:])]), [np.inf]])
        probabilities = np.where(in_order, np.diff(ndtr(np.exp(x[1]) * cuts - x[0])), np.diff(ndtr(cuts)))
        return -np.log(probabilities + 1e-300).sum()

    best = minimize(loss, [1, 0, -1.5, *[-2] * 22]).x
    fit = roc.binormal(labels, scores)
    assert (fit.a, fit.b) == pytest.approx((best[0], np.exp(best[1])), abs=1e-3)


@pytest.mark.parametrize(("a", "b"), [(1.5, 0.6), (-1, 2), (4, 1), (0, 1)])
def test_recovers_the_curve_from_many_scores(a, b):
    fit = roc.binormal(*draw(np.random.default_rng(0), 100_000, a, b))
    assert (fit.a, fit.b) == pytest.approx((a, b), rel=0.03, abs=0.02)
    assert len(fit.cutpoints) < 100
    specificity = np.linspace(0, 1, 100_001)
    assert np.trapezoid(fit.sensitivity(specificity), specificity) == pytest.approx(fit.az, abs=1e-4)


@pytest.mark.parametrize("order", ["000111", "111000", "001100", "110011"])
def test_a_step_has_no_fit(order):
    assert roc.binormal([int(label) for label in order], range(len(order))) is None


@pytest.mark.parametrize("scores", [[1] * 6, [0, 0, 1, 0, 1, 1]])
def test_fewer_than_three_values_have_no_fit(scores):
    assert roc.binormal([0, 0, 0, 1, 1, 1], scores) is None


def test_converges_whenever_the_classes_interleave():
    rng = np.random.default_rng(0)
    for _ in range(60):
        labels, scores = draw(rng, rng.integers(8, 80), rng.uniform(-1, 3), np.exp(rng.normal()))
        runs = 1 + np.count_nonzero(np.diff(labels[np.argsort(scores)]))
        assert (roc.binormal(labels, scores) is not None) == (runs >= 4)
