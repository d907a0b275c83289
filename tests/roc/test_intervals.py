"""Intervals and tests, by brute force and by seeded simulation. benchmarks/coverage_studies has more designs."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_auc_score

from biomedpy import roc
from biomedpy.roc import _bootstrap

SHIFT = 2**0.5 * ndtri(0.8)  # Between the classes, for an AUC of 0.8.


def patients(rng, count, varying):
    """Labels, two equally good scores and groups, for patients with 1 to 9 rows that resemble each other."""
    groups = np.repeat(np.arange(count), rng.integers(1, 10, count))
    labels = (rng.random(len(groups)) < rng.beta(2, 2, count)[groups]).astype(int) if varying else groups % 2
    noise = 0.6**0.5 * rng.normal(size=(3, count, 2))[:, groups, labels] + 0.4**0.5 * rng.normal(size=(3, len(groups)))
    return labels, *(SHIFT * labels + (noise[0] + noise[1:]) / 2**0.5), groups


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("varying", [False, True])
def test_grouped_variance_is_that_of_leaving_each_patient_out(varying):
    labels, a, b, groups = patients(np.random.default_rng(0), 12, varying)
    a = a.round()
    left_out = [[roc_auc_score(labels[groups != g], s[groups != g]) for g in range(12)] for s in (a, b)]
    expected = np.cov(left_out, ddof=0) * 11
    order = np.random.default_rng(0).permutation(len(labels))
    labels, a, b, names = labels[order], a[order], b[order], [f"P{group}" for group in groups[order]]
    assert roc.auc_interval(labels, a, groups=names).variance == pytest.approx(expected[0, 0])
    test = roc.compare_auc(labels, a, b, groups=names)
    assert test.covariance == pytest.approx(expected[0, 1])
    assert test.z == pytest.approx(test.difference / np.sqrt(np.trace(expected) - 2 * expected[0, 1]))


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize("count", [10, 40])
def test_grouped_intervals_keep_their_coverage(count, varying):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(200):
        labels, a, b, groups = patients(rng, count, varying)
        outcomes.append(
            [
                covers(roc.auc_interval(labels, a), 0.8),
                covers(roc.auc_interval(labels, a, groups=groups), 0.8),
                covers(roc.compare_auc(labels, a, b, groups=groups), 0),
                covers(roc.accuracy(labels, a > SHIFT / 2, groups=groups).sensitivity, ndtr(SHIFT / 2)),
            ]
        )
    by_row, *by_patient = np.mean(outcomes, axis=0)
    assert by_row < 0.85
    assert 0.92 <= min(by_patient) <= max(by_patient) < 1


@pytest.mark.parametrize("varying", [False, True])
def test_grouped_partial_areas_keep_their_coverage(varying):
    truth = ndtr(SHIFT + ndtri((np.arange(1000) + 0.5) / 10_000)).mean()
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(80):
        labels, a, b, groups = patients(rng, 30, varying)
        options = {"sensitivity": 0.9, "groups": groups, "resamples": 200}
        interval = roc.partial_auc_interval(labels, a, **options)
        outcomes.append([covers(interval, truth), covers(roc.compare_partial_auc(labels, a, b, **options), 0)])
    assert np.mean(outcomes, axis=0).min() >= 0.92


def test_paired_test_holds_its_level_and_finds_a_small_difference():
    rng, labels = np.random.default_rng(0), np.arange(1000) % 2
    rejected = []
    for _ in range(300):
        noise = rng.normal(size=(3, 1000))
        a, b = 0.9**0.5 * noise[0] + 0.1**0.5 * noise[1:]
        shifts = 2**0.5 * ndtri([0.9, 0.88])
        rejected.append([roc.compare_auc(labels, a + shifts[0] * labels, b + s * labels).p < 0.05 for s in shifts])
    level, power = np.mean(rejected, axis=0)
    assert 0.025 < level < 0.075
    assert power > 0.9


def test_copies_of_a_row_add_no_certainty():
    labels, a, b, _ = patients(np.random.default_rng(0), 20, True)

    def results(copies):
        y, first, second, groups = (np.tile(column, copies) for column in (labels, a, b, np.arange(len(a))))
        return [
            *astuple(roc.auc_interval(y, first, groups=groups)),
            *astuple(roc.compare_auc(y, first, second, groups=groups)),
            *astuple(roc.partial_auc_interval(y, first, specificity=0.8, groups=groups)),
            *astuple(roc.compare_partial_auc(y, first, second, specificity=0.8, groups=groups)),
            *astuple(roc.operating_point(y, first, groups=groups).ppv),
            *astuple(roc.operating_point(y, first, sensitivity=1, groups=groups).sensitivity),
        ]

    assert results(5) == pytest.approx(results(1))


def test_bootstrap_agrees_with_resampling_the_rows():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    scores = (labels + rng.normal(size=300)).round(1)
    samples = 2 * rng.integers(150, size=(1500, 300)) + labels
    plain = [roc.partial_auc(labels, scores[rows], sensitivity=0.7).index for rows in samples]
    ours = roc.partial_auc_interval(labels, scores, sensitivity=0.7)
    assert ours.variance == pytest.approx(np.var(plain), rel=0.15)
    assert (ours.low, ours.high) == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=0.015)
    assert ours == roc.partial_auc_interval(labels, scores, sensitivity=0.7)
    assert ours != roc.partial_auc_interval(labels, scores, sensitivity=0.7, seed=1)


@pytest.mark.parametrize("shift", [1, 4])
def test_capped_bootstrap_of_the_whole_area_agrees_with_delong(shift):
    rng, labels = np.random.default_rng(0), np.arange(50 * _bootstrap._MAX_UNITS) % 2
    a, b = shift * labels + rng.normal(size=(2, len(labels)))
    ours, delong = roc.compare_partial_auc(labels, a, b, specificity=0, resamples=600), roc.compare_auc(labels, a, b)
    assert ours.difference == pytest.approx(delong.difference)
    assert ours.high - ours.low == pytest.approx(delong.high - delong.low, rel=0.1)


@pytest.mark.parametrize(("labels", "groups"), [([1, 0, 0, 0], None), ([1, 1, 0, 0], list("aabc"))])
def test_one_positive_patient_gives_no_interval(labels, groups):
    a, b = [3, 4, 1, 2], [1, 2, 3, 4]
    assert roc.auc_interval(labels, a, groups=groups) == roc.Estimate(roc.auc(labels, a))
    assert roc.partial_auc_interval(labels, a, sensitivity=0.5, groups=groups).low is None
    assert roc.compare_auc(labels, a, b, groups=groups).p is None
    assert roc.compare_partial_auc(labels, a, b, sensitivity=0.5, groups=groups).p is None


def test_scores_in_the_same_order_have_no_test():
    labels, a, _, groups = patients(np.random.default_rng(0), 20, True)
    assert roc.compare_auc(labels, a, np.exp(a), groups=groups).p is None
    assert roc.compare_partial_auc(labels, a, np.exp(a), sensitivity=0.9, groups=groups).p is None


def test_a_perfect_auc_has_a_lower_limit_that_rises_with_the_cases():
    few, many = (roc.auc_interval(np.arange(rows) >= rows / 2, np.arange(rows)) for rows in (20, 200))
    assert 0.5 < few.low < many.low < many.high == 1


@pytest.mark.parametrize("spread", [1, 2])
def test_the_interval_of_a_high_auc_covers_where_the_plain_one_does_not(spread):
    rng, labels = np.random.default_rng(0), np.arange(220) < 20
    outcomes = []
    for _ in range(400):
        scores = rng.normal(np.hypot(1, spread) * ndtri(0.95) * labels, np.where(labels, spread, 1))
        outcomes.append([covers(roc.auc_interval(labels, scores, scale=scale), 0.95) for scale in ("logit", "plain")])
    on_logit_scale, plain = np.mean(outcomes, axis=0)
    assert on_logit_scale >= 0.93
    assert plain < 0.9


def test_the_paired_test_holds_its_level_with_five_positives():
    rng, labels = np.random.default_rng(0), np.arange(105) < 5
    rejected = [roc.compare_auc(labels, *(labels + rng.normal(size=(2, 105)))).p < 0.05 for _ in range(400)]
    assert np.mean(rejected) <= 0.06
