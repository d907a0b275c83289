"""Against screening real columns of noise, split by split."""

import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from biomedpy.comparison.chance_selection import by_chance, shared_rows

ROWS, COLUMNS, KEPT = 120, 200, 10


def test_training_rows_correlate_by_what_they_share():
    folds = [np.arange(1, 101)[fold::5] for fold in range(5)]
    np.testing.assert_allclose(shared_rows(folds, np.full(5, 80), 100), 0.75 + 0.25 * np.eye(5))


def test_samples_of_the_same_rows_correlate_by_their_size():
    same_test_rows = [np.arange(1, 21)] * 2
    assert shared_rows(same_test_rows, np.full(2, 20), 100)[0, 1] == pytest.approx(0.25)


@pytest.mark.parametrize("classes", [2, 3])
def test_chance_is_what_screening_noise_gives(classes):
    random, labels = np.random.default_rng(0), np.arange(ROWS) % classes
    folds = [np.arange(ROWS)[fold::5] for fold in range(5)]
    on_every_split = []
    for _ in range(150):
        values = random.normal(size=(ROWS, COLUMNS))
        merits = [f_classif(np.delete(values, fold, axis=0), np.delete(labels, fold))[0] for fold in folds]
        times_kept = np.bincount(np.argsort(merits)[:, -KEPT:].ravel())
        on_every_split.append((times_kept == 5).sum())

    correlation = shared_rows(folds, np.full(5, 96), ROWS)
    chance = by_chance(np.ones(COLUMNS), np.full(5, KEPT), correlation, classes)
    assert chance.probability[0] == pytest.approx(np.mean(np.array(on_every_split) > 0), abs=0.12)
    assert chance.features[0] == pytest.approx(np.mean(on_every_split), abs=0.25)


def test_a_split_may_select_nothing():
    chance = by_chance(np.array([0.5, 0, 0]), np.array([0, 1]), np.eye(2), classes=2)
    assert chance.features.tolist() == [1, 3, 3]
