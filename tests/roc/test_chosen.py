"""The rates of a chosen threshold, against its true ones in the binormal model."""

import numpy as np
import pytest
from scipy.special import ndtr

from biomedpy import roc
from biomedpy.errors import InputError
from biomedpy.roc._chosen import delivering_rule, most_deliverable, threshold_by

SHIFT = 1.2
LABELS = np.arange(100) < 30


def draw(seed):
    return SHIFT * LABELS + np.random.default_rng(seed).normal(size=100)


def test_the_optimism_of_youdens_point_is_taken_off():
    apparent_errors, errors, covered = [], [], []
    for seed in range(60):
        point = roc.operating_point(LABELS, draw(seed))
        expected = roc.expected_accuracy(LABELS, draw(seed)).sensitivity
        truth = ndtr(SHIFT - point.threshold)
        apparent_errors.append(point.sensitivity.value - truth)
        errors.append(expected.value - truth)
        covered.append(expected.low <= truth <= expected.high)
    assert np.mean(apparent_errors) > 0.05
    assert abs(np.mean(errors)) < 0.025
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(("wanted", "rank"), [(0.8, 24), (1, 30)])
def test_a_wanted_sensitivity_has_the_mean_of_its_order_statistic(wanted, rank):
    scores = np.random.default_rng(0).normal(size=3030)
    labels = np.arange(3030) < 30
    found = roc.expected_accuracy(labels, scores, sensitivity=wanted)
    assert found.true_positives == rank
    assert found.sensitivity.value == pytest.approx(rank / 31, abs=0.01)


def test_a_test_with_two_results_has_no_optimism():
    calls = draw(0) > SHIFT / 2
    assert roc.expected_accuracy(LABELS, calls).sensitivity.value == pytest.approx(calls[LABELS].mean(), abs=0.005)


def test_copies_of_a_row_change_nothing():
    once = roc.expected_accuracy(LABELS, draw(0), groups=np.arange(100)).sensitivity
    thrice = roc.expected_accuracy(np.tile(LABELS, 3), np.tile(draw(0), 3), groups=np.arange(300) % 100).sensitivity
    assert (thrice.value, thrice.low, thrice.high) == pytest.approx((once.value, once.low, once.high))


def test_one_positive_case_gives_counts_and_no_rates():
    found = roc.expected_accuracy([0, 0, 0, 1], [1, 2, 3, 4])
    assert (found.true_positives, found.sensitivity) == (1, None)


def test_a_negative_seed_is_refused():
    with pytest.raises(InputError, match="seed"):
        roc.expected_accuracy(LABELS, draw(0), seed=-1)


@pytest.mark.parametrize(("wanted", "rank"), [(0.5, 16), (0.9, 28), (27 / 31, 27), (0.99, 30)])
def test_the_delivering_threshold_is_an_order_statistic_of_the_positives(wanted, rank):
    highest_first = np.sort(draw(0)[LABELS])[::-1]
    assert threshold_by(delivering_rule(wanted, 30), LABELS, draw(0)) == highest_first[rank - 1]


@pytest.mark.parametrize(("wanted", "delivered"), [(0.9, 28 / 31), (0.99, most_deliverable(30))])
def test_the_delivering_threshold_delivers_on_average(wanted, delivered):
    thresholds = np.array([threshold_by(delivering_rule(wanted, 30), LABELS, draw(seed)) for seed in range(500)])
    assert ndtr(SHIFT - thresholds).mean() == pytest.approx(delivered, abs=0.007)
