import json
import tracemalloc

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from biomedpy.data.table import Feature
from biomedpy.prepare.balancing import oversampling_weights, undersampled_rows
from biomedpy.prepare.preparation import Preparation, fit_preparation
from biomedpy.recipe import Prepare

NUMERIC = [Feature(name) for name in "abcdefgh"]
SCALERS = {
    "none": [],
    "standard": [StandardScaler()],
    "minmax": [MinMaxScaler()],
    "clipped": [StandardScaler(), FunctionTransformer(lambda z: z / np.sqrt(1 + z**2 / 9))],
}


@pytest.mark.parametrize("scale", SCALERS)
def test_gaps_and_scales_match_scikit_learn_on_new_rows(scale):
    random = np.random.default_rng(0)
    values = random.lognormal(size=(90, 8))
    values[random.random(values.shape) < 0.2] = np.nan
    values[:60, 3], values[:60, 4] = 0.1, np.nan  # constant, and never measured, in the training rows
    original = values.copy()
    fitted = fit_preparation(NUMERIC, values[:60], np.arange(60) % 2, Prepare(scale, None), is_public=True)
    stored = Preparation(**json.loads(json.dumps(vars(fitted))))
    oracle = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), *SCALERS[scale]).fit(values[:60])
    np.testing.assert_allclose(stored.apply(values[60:]), oracle.transform(values[60:]), atol=1e-12)
    np.testing.assert_array_equal(values, original)


@pytest.mark.parametrize(("rows", "tolerance"), [(150, 1e-12), (5000, 0.02)])
def test_ranks_have_unit_variance_and_share_ties(rows, tolerance):
    values = np.random.default_rng(0).lognormal(size=(rows, 2))
    values[:, 1] = np.minimum(values[:, 1].round(), 3)
    fitted = fit_preparation(NUMERIC[:2], values, np.arange(rows) % 2, Prepare("rank", None), is_public=True)
    expected = ((rankdata(values, axis=0) - 0.5) / rows - 0.5) * np.sqrt(12)
    np.testing.assert_allclose(fitted.apply(values), expected, atol=tolerance)
    assert fitted.apply(np.array([[1e9, -1e9]])).tolist() == [[expected[:, 0].max(), expected[:, 1].min()]]


def test_categories_get_an_input_for_each_level_in_the_training_rows():
    features = [Feature("site", ("arm", "leg", "neck")), Feature("age")]
    fitted = fit_preparation(
        features, np.array([[0, 5], [2, 6], [np.nan, 7]]), np.array([0, 1, 1]), Prepare("none", None)
    )
    new = np.array([[2, 1], [1, 2], [-1, 3], [np.nan, 4]])
    assert fitted.apply(new).tolist() == [[1, 0, 0, 1], [2, 0, 0, 0], [3, 0, 0, 0], [4, 1, 0, 0]]


def test_selection_is_greedy_on_the_mahalanobis_distance():
    random, labels = np.random.default_rng(3), np.arange(400) % 2
    values = (random.normal(size=(400, 8)) + np.outer(labels, random.random(8))) @ random.normal(size=(8, 8))
    standard = StandardScaler().fit_transform(values)

    def distance(columns):
        own = [standard[labels == label][:, columns] for label in (0, 1)]
        within = sum(np.atleast_2d(np.cov(rows.T, bias=True)) for rows in own) / 2 + 0.01 * np.eye(len(columns))
        difference = own[1].mean(axis=0) - own[0].mean(axis=0)
        return difference @ np.linalg.solve(within, difference)

    chosen = []
    for keep in range(1, 8):
        chosen.append(max(set(range(8)) - set(chosen), key=lambda column: distance([*chosen, column])))
        assert fit_preparation(NUMERIC, values, labels, Prepare("none", keep)).numeric == sorted(chosen)


def test_selection_takes_a_category_whole():
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    values = np.column_stack([random.normal(size=90), labels, random.normal(size=90)])
    fitted = fit_preparation(
        [NUMERIC[0], Feature("site", ("a", "b", "c")), NUMERIC[1]], values, labels, Prepare("standard", 1)
    )
    assert (fitted.numeric, fitted.levels) == ([], [[1, 0], [1, 1], [1, 2]])


def test_balancing_evens_out_the_classes():
    labels = np.repeat([0, 1, 2], [50, 4, 20])
    assert (oversampling_weights(labels) * [50, 4, 20]).tolist() == [50, 50, 50]
    kept = undersampled_rows(labels, np.random.default_rng(0))
    assert np.bincount(labels[kept]).tolist() == [4, 4, 4] and len(set(kept)) == 12


@pytest.mark.parametrize("scale", ["standard", "clipped", "minmax", "rank"])
@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1e170, 1e300])
def test_a_columns_unit_does_not_matter(scale, unit):
    values, labels = np.random.default_rng(0).normal(size=(50, len(NUMERIC))), np.arange(50) % 2
    values[:, 0] += labels
    converted = values * ([unit] + [1] * (len(NUMERIC) - 1))
    plain, other = (
        fit_preparation(NUMERIC, each, labels, Prepare(scale, 2), is_public=True).apply(each)
        for each in (values, converted)
    )
    np.testing.assert_allclose(other, plain, atol=1e-9)


def test_selection_needs_memory_in_proportion_to_the_table():
    values, features = np.random.default_rng(0).normal(size=(100, 4000)), [Feature(f"x{n}") for n in range(4000)]
    tracemalloc.start()
    fit_preparation(features, values, np.arange(100) % 2, Prepare(select=5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * values.nbytes


def test_screening_keeps_the_features_with_the_highest_f_statistics():
    values, labels = np.random.default_rng(1).normal(size=(90, 40)), np.arange(90) % 3
    features = [Feature(f"x{n}") for n in range(40)]
    merit = f_classif(fit_preparation(features, values, labels, Prepare("clipped")).apply(values), labels)[0]
    assert fit_preparation(features, values, labels, Prepare(screen=6)).numeric == sorted(np.argsort(-merit)[:6])


def test_frequent_gaps_get_an_input_of_their_own():
    values = np.random.default_rng(2).normal(size=(40, 2))
    values[:8, 1] = values[0, 0] = np.nan
    fitted = fit_preparation(NUMERIC[:2], values, np.arange(40) % 2, Prepare(gaps="mark"))
    assert fitted.source_features.tolist() == [0, 1, 1] and fitted.apply(values)[:, 2].tolist() == [1] * 8 + [0] * 32
