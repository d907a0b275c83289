import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from biomedpy import InputError
from biomedpy.data.bundled import load_bundled
from biomedpy.data.dataset import Dataset
from biomedpy.data.simulate import Gaussian
from biomedpy.data.table import Feature, Table
from biomedpy.outcomes.classes import Classes
from biomedpy.resampling.designs import Design
from biomedpy.resampling.feasibility import check_split
from biomedpy.resampling.splits import Split


def dataset(labels, groups=None, test_rows=0):
    labels, rows = np.int32(labels), np.arange(len(labels), dtype=np.int32)
    classes = ("benign", "malignant", "other")[: labels.max() + 1]
    table = Table("t.csv", (Feature("x"),), rows[:, None] * 1.0, Classes(labels, classes), rows + 1, groups, test_rows)
    return Dataset("t", table)


def rows(data, repeat=1, fold=None, seed=0, **design):
    return [
        None if part is None else set(part.indices) for part in Split(seed, Design.of(design), repeat, fold).parts(data)
    ]


def counts(data, part):
    return np.bincount(data.table.labels[list(part)]).tolist()


def test_a_hold_out_is_stratified_and_covers_the_table():
    data = dataset(np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [200, 50, 10])))
    train, validation, test = rows(data, test_fraction=0.3, validation_fraction=0.2)
    assert (counts(data, test), counts(data, validation)) == ([60, 15, 3], [28, 7, 1])
    assert sorted([*train, *validation, *test]) == list(range(260))
    assert test == rows(data, test_fraction=0.3)[2]
    assert rows(data, repeat=2, test_fraction=0.3)[2] != test != rows(data, seed=1, test_fraction=0.3)[2]


def test_folds_partition_the_rows_evenly():
    data = dataset(np.repeat([0, 1], [93, 14]))
    tests = [rows(data, fold=fold, folds=5)[2] for fold in range(1, 6)]
    assert sorted(row for test in tests for row in test) == list(range(107))
    assert np.ptp([counts(data, test) for test in tests], axis=0).max() == 1
    assert np.ptp([len(test) for test in tests]) == 1


@pytest.mark.parametrize(
    "design",
    [
        {"test_fraction": 0.3, "validation_fraction": 0.25},
        {"folds": 4, "fold": 2, "validation_fraction": 0.25},
        {"train_size": 30, "prevalence": 0.2, "test_size": 20},
    ],
)
@pytest.mark.parametrize("mixed", [False, True])
def test_no_patient_is_on_two_sides(design, mixed):
    for seed in range(20):
        random = np.random.default_rng(seed)
        groups = random.integers(0, 70, 300).astype(np.int32)
        data = dataset(random.random(300) < 0.3 if mixed else groups % 3 == 0, groups)
        parts = rows(data, seed=seed, **design)
        patients = [set(groups[list(part)]) for part in parts]
        assert sum(map(len, patients)) == len(set.union(*patients))
        assert all(len(counts(data, part)) == 2 and min(counts(data, part)) > 0 for part in parts)


def test_sampling_has_exact_counts_and_one_test_set():
    data, tests = Dataset("wdbc", load_bundled("wdbc")), []
    for repeat, prevalence in enumerate([0.01, 0.05, 0.5]):
        train, validation, test = rows(data, repeat, train_size=100, prevalence=prevalence, test_size=224)
        assert counts(data, train) == counts(data, validation) == [100 - 100 * prevalence, 100 * prevalence]
        assert counts(data, test) == [112, 112] and len(train | validation | test) == 424
        tests.append(test)
    assert tests[0] == tests[1] == tests[2]


def test_a_test_file_is_the_test_set():
    train, validation, test = rows(dataset([0, 1] * 20, test_rows=10), validation_fraction=0.2)
    assert test == set(range(30, 40)) and train | validation == set(range(30))


@pytest.mark.parametrize(
    ("labels", "groups", "design", "message"),
    [
        ([0] * 47 + [1] * 3, None, {"folds": 5}, 'class "malignant" has 3 rows, too few for 5 folds. Use folds: 3'),
        ([0] * 9 + [1], None, {"test_fraction": 0.3}, "has 1 row, too few to give the test rows one"),
        ([0] * 9 + [1] * 2, None, {"test_fraction": 0.3, "validation_fraction": 0.2}, "Leave out validation_fraction"),
        ([0] * 20 + [1] * 10, np.arange(30) // 5, {"folds": 3}, "10 rows in 2 groups, too few for 3 folds"),
        (
            [0, 1] * 99,
            None,
            {"train_size": 20, "prevalence": 0.01, "test_size": 2},
            'at prevalence 0.01 leaves class "malignant" no row',
        ),
        (
            [0] * 300 + [1] * 60,
            None,
            {"train_size": 100, "prevalence": 0.2, "test_size": 50},
            r"has 60 rows, .* needs 65 \(20 training \+ 20 validation \+ 25 test\)",
        ),
    ],
)
def test_an_impossible_split_is_refused_with_the_counts(labels, groups, design, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        for fold in range(design.get("folds", 1)):
            check_split(Split(0, Design.of(design), fold=fold + 1), dataset(labels, groups))


@pytest.mark.parametrize("features", [5, 10, 20])
@pytest.mark.parametrize("correlated", [False, True])
def test_simulated_classes_are_the_papers(features, correlated):
    source = Gaussian(features, correlated)
    test = Split(0, Design.of({"train_size": 10, "test_size": 40_000})).parts(Dataset("gaussian", source))[2]
    ideal = test.values @ np.linalg.solve(source.covariance, source.mean_difference)
    assert roc_auc_score(test.outcome.labels, ideal) == pytest.approx(0.9, abs=0.005)
    np.testing.assert_allclose(np.cov(test.values[test.outcome.labels == 1].T), source.covariance, atol=0.04)
    np.testing.assert_allclose(source.mean_difference / source.mean_difference[-1], np.arange(features, 0, -1), 1e-6)
    correlations = source.covariance[np.triu_indices(features, 1)]
    assert (correlations.mean(), correlations.std()) == pytest.approx((0.08 * correlated, 0.2 * correlated), abs=0.02)
