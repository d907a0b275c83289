from functools import partial

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from biomedpy import roc
from biomedpy.ensemble.rounds import SplitScores, select_and_assess
from biomedpy.ensemble.selection import Scored, choose
from biomedpy.evaluation.assessment import assess
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions
from biomedpy.stats.auc import AucMeasure, Cases, truth_of


def scored(labels, log_odds, first_row=0):
    return Scored(
        np.arange(len(labels)) + first_row, Classes(labels, ("0", "1")), None, np.float32(log_odds)[:, :, None]
    )


def test_one_set_has_scikit_learns_area_and_delongs_error():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=600)
    scores = (random.normal(size=(600, 3)) + np.eye(3)[labels]).round(1)
    area = AucMeasure([Cases(truth_of(labels, 3), np.arange(600))]).of([scores])
    assert area.value == pytest.approx(np.mean([roc_auc_score(labels == k, scores[:, k]) for k in range(3)]))
    cases, own = Cases(labels[:, None] == 1, np.arange(600)), scores[:, [1]]
    variance = roc.auc_interval(labels == 1, own[:, 0]).variance
    assert AucMeasure([cases]).of([own]).error ** 2 == pytest.approx(variance, rel=0.01)
    assert AucMeasure([cases] * 3).of([own, own + 5, own]).error ** 2 == pytest.approx(variance, rel=0.01)


def test_a_perfect_area_keeps_an_interval():
    labels = np.repeat([0, 1], 10)
    found = AucMeasure([Cases(truth_of(labels, 2), np.arange(20))]).of([labels[:, None] * 1.0]).interval(True)
    assert (found.value, found.high) == (1, 1) and 0.7 < found.low < 0.75


@pytest.mark.parametrize("visits", [1, 4])
def test_the_interval_covers_chance_when_folds_train_each_other(visits):
    """A nearest-mean classifier stands in for the networks, so that 400 studies take a second."""
    covered, naive = [], []
    for seed in range(400):
        random = np.random.default_rng(seed)
        units = np.repeat(np.arange(100), visits)
        labels, folds = units % 2, units % 5
        values = random.normal(size=(100, 30))[units] + 0.3 * random.normal(size=(len(units), 30))
        sets = [Cases(truth_of(labels[folds == k], 2), units[folds == k]) for k in range(5)]
        scores = [values[folds == k] @ values[folds != k].T @ (labels[folds != k, None] - 0.5) for k in range(5)]
        area = AucMeasure(sets).of(scores)
        for crossed, tally in ((True, covered), (False, naive)):
            tally.append(area.interval(crossed).low < 0.5 < area.interval(crossed).high)
    assert np.mean(covered) > 0.93 and np.mean(naive) < 0.91


def test_a_clear_leader_stands_alone_and_equals_are_averaged():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=2000)
    noise = random.normal(size=(8, 2000))
    assert len(choose([scored(labels, noise + labels)], np.arange(8)).configurations) == 8
    noise[5] += 2 * labels
    assert list(choose([scored(labels, noise)], np.arange(8)).configurations) == [5]


def test_calibration_is_a_logistic_regression_and_the_threshold_keeps_its_promise():
    random = np.random.default_rng(0)
    scores = 3 * random.normal(size=5000)
    labels = (random.random(5000) < expit(0.4 * scores - 2)).astype(int)
    evidence = scored(labels, [scores])
    choice, oracle = choose([evidence], np.arange(1), 0.9), LogisticRegression(C=1e9).fit(scores[:, None], labels)
    np.testing.assert_allclose(choice.link[0], [oracle.coef_[0, 0], oracle.intercept_[0]], atol=0.005)
    assert 0.9 <= (choice.probabilities(evidence)[labels == 1] >= choice.threshold).mean() < 0.903


@pytest.mark.parametrize("design", ["folds", "validation", "test rows alone"])
def test_choosing_among_useless_configurations_gains_nothing(design):
    random, estimates, flattered = np.random.default_rng(0), [], []
    for _ in range(8):
        parts = [scored(np.arange(80) % 2, random.normal(size=(100, 80)), 80 * k) for k in range(3)]
        splits = {
            "folds": [SplitScores(1, None, part) for part in parts],
            "validation": [SplitScores(1, parts[0], parts[1])],
            "test rows alone": [SplitScores(1, None, parts[0])],
        }[design]
        verdict = select_and_assess(splits, design == "folds", np.arange(100), np.arange(0), None)
        for (_, evidence, judged), _ in verdict.rounds:
            assert not any(np.isin(judged.rows, each.rows).any() for each in evidence)
        estimates.append(verdict.assessment.auc.value)
        flattered.append(roc_auc_score(parts[0].labels, verdict.choice.probabilities(parts[0])))
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.06) and np.mean(flattered) > 0.7


def test_weights_stay_even_on_a_few_rows_and_follow_the_truth_on_many():
    def weights(rows):
        random = np.random.default_rng(1)
        signal, useless, half = random.normal(size=(3, rows))
        labels = (random.random(rows) < expit(1.5 * signal + 0.5 * half)).astype(int)
        choice = choose([scored(labels, [signal, useless, half])], np.arange(3), families=np.arange(3))
        return np.bincount(choice.configurations, choice.weights, 3)

    np.testing.assert_allclose(weights(20_000), [0.75, 0, 0.25], atol=0.02)
    assert weights(20_000)[1] == 0 and weights(20).min() > 0.15


def test_the_choice_of_weights_is_inside_the_estimate():
    random, estimates, flattered = np.random.default_rng(0), [], []
    for _ in range(10):
        parts = [scored(np.arange(80) % 2, random.normal(size=(30, 80)), 80 * k) for k in range(3)]
        splits, chooser = [SplitScores(1, None, part) for part in parts], partial(choose, families=np.arange(30))
        verdict = select_and_assess(splits, True, np.arange(30), np.arange(0), None, chooser)
        estimates.append(verdict.assessment.auc.value)
        flattered.append(roc_auc_score(parts[0].labels, verdict.choice.probabilities(parts[0])))
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.04) and np.mean(flattered) > 0.6


def test_two_perfect_models_are_not_thereby_known_to_be_equal():
    labels = np.repeat([0, 1], 10)
    area = AucMeasure([Cases(truth_of(labels, 2), np.arange(20))]).of([labels[:, None] * 1.0])
    assert (area - area).interval(True, is_difference=True).high > 0.2


def test_where_sites_cannot_be_pooled_the_baseline_is_a_plain_mean_too():
    random, labels = np.random.default_rng(0), np.arange(40, dtype=np.int32) % 2
    ours = [np.full((40, 1), 0.5), expit(random.normal(labels)[:, None])]
    simple = [expit(random.normal(labels * strength)[:, None]) for strength in (0.2, 2)]
    parts = [
        Predictions(np.arange(40) + 40 * at, Classes(labels, ("0", "1")), None, scores, threshold=0.5)
        for at, scores in enumerate(ours)
    ]
    found = assess(parts, True, simple, ["a", "b"])
    assert found.baseline.value == pytest.approx(np.mean([roc_auc_score(labels, each) for each in simple]))
    assert found.lead.value == pytest.approx(found.auc.value - found.baseline.value)
