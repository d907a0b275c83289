"""Libraries with parameters and scores of their own. The estimators train in this process, which is quick."""

import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from biomedpy.engines import user_modules
from biomedpy.engines.base import TrainingError
from biomedpy.engines.estimator_libraries import configure, probability_options
from biomedpy.engines.estimator_scores import scoring_of
from biomedpy.errors import InputError, RunError
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import read_plan

LABELS = np.arange(60) % 3
INPUTS = np.random.default_rng(0).normal(size=(60, 3)) + 4 * np.eye(3)[LABELS]


def plan_of(estimator, dataset="haber", **keys):
    return read_plan({"datasets": dataset, "engines": {"mine": {"estimator": estimator, **keys}}})


def scores_of(estimator, dataset="haber", **parameters):
    plan = plan_of(estimator, dataset, params=parameters)
    [(study, split)] = plan.splits()
    [recipe] = map(plan.with_code, plan.recipes())
    [result] = train_recipes(PreparedSplit(study.dataset, split, recipe.prepare), [recipe], np.zeros(1, np.int32))
    if result.status != "ok":
        raise RunError(result.reason)
    return result.test_scores


def configured(model, seed):
    configure(model, seed)
    return model.fit(INPUTS, LABELS)


def test_lightgbm_takes_its_own_parameters_quietly(capfd):
    lightgbm = pytest.importorskip("lightgbm")
    coarse = scores_of("lightgbm.LGBMClassifier", n_estimators=5, max_bin=3)
    in_pipeline = Pipeline([("trees", lightgbm.LGBMClassifier(n_estimators=5))])
    assert np.array_equal(scores_of(in_pipeline, trees__max_bin=3, trees__verbose=-1), coarse)
    assert not np.array_equal(scores_of(in_pipeline), coarse)
    assert "LightGBM" not in "".join(capfd.readouterr())
    with pytest.raises(InputError, match=r"max_bni is not a parameter.*max_bin"):
        plan_of("lightgbm.LGBMClassifier", params={"max_bni": 3})


def test_lightgbm_gets_one_thread_and_the_seed_unless_it_has_its_own():
    lightgbm = pytest.importorskip("lightgbm")

    def used(**parameters):
        booster = configured(lightgbm.LGBMClassifier(n_estimators=1, **parameters), 7).booster_
        return booster.model_to_string().splitlines()

    assert {"[seed: 7]", "[num_threads: 1]"} <= set(used())
    assert {"[seed: 3]", "[num_threads: 1]"} <= set(used(random_seed=3, nthreads=4))


def test_catboost_takes_its_own_parameters_quietly_and_writes_nothing(tmp_path, monkeypatch, capfd):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    instance = catboost.CatBoostClassifier(iterations=5)
    shallow = scores_of(instance, depth=1)
    assert np.array_equal(scores_of("catboost.CatBoostClassifier", iterations=5, depth=1, verbose=False), shallow)
    assert np.array_equal(scores_of(Pipeline([("cat", instance)]), cat__depth=1), shallow)
    assert not np.array_equal(scores_of(instance), shallow)
    assert "learn:" not in "".join(capfd.readouterr())
    assert not any(tmp_path.iterdir())
    with pytest.raises(InputError, match="dpth is not a parameter"):
        plan_of(instance, params={"dpth": 3})


def test_catboost_gets_one_thread_and_the_seed_unless_it_has_its_own():
    catboost = pytest.importorskip("catboost")
    model = configured(Pipeline([("cat", catboost.CatBoostClassifier(iterations=1))]), 7)
    assert model[-1].random_seed_ == 7
    assert model[-1].get_params()["thread_count"] == 1
    assert probability_options(model) == {"thread_count": 1}
    assert configured(catboost.CatBoostClassifier(iterations=1, random_state=3), 7).random_seed_ == 3


def test_a_class_that_takes_any_keyword_is_refused_only_a_misspelt_one():
    pytest.importorskip("xgboost")
    assert plan_of("xgboost.XGBClassifier", params={"rate_drop": 0.1}).trials == 1
    with pytest.raises(InputError, match="max_dept is not a parameter"):
        plan_of("xgboost.XGBClassifier", params={"max_dept": 3})


@pytest.mark.parametrize("wrap", [lambda svc: svc, lambda svc: Pipeline([("svc", svc)])])
def test_scores_of_pairs_of_classes_are_refused(wrap):
    with pytest.raises(RunError, match="pairs of classes"):
        scores_of(wrap(SVC(decision_function_shape="ovo")), "thyroid")


def test_pairs_are_harmless_with_two_classes_or_behind_a_wrapper():
    pairwise = SVC(decision_function_shape="ovo")
    assert np.array_equal(scores_of(pairwise), scores_of(SVC()))
    for model in (OneVsRestClassifier(pairwise), BaggingClassifier(pairwise, 3, random_state=0)):
        scores = scoring_of(model.fit(INPUTS, LABELS), INPUTS, 3).scores(INPUTS)
        assert np.mean(scores.argmax(axis=0) == LABELS) > 0.9


def test_hidden_pairs_and_transposed_scores_are_refused():
    svc = SVC(decision_function_shape="ovo").fit(INPUTS, LABELS)
    with pytest.raises(TrainingError, match="one score for each class"):
        scoring_of(SimpleNamespace(decision_function=svc.decision_function, predict=svc.predict), INPUTS, 3)
    with pytest.raises(TrainingError, match="one score for each class"):
        scoring_of(SimpleNamespace(decision_function=np.transpose), INPUTS, 3)


@pytest.mark.parametrize("distance", [1, 3])
def test_hidden_pairs_are_refused_though_class_0_is_common_and_a_shifted_threshold_is_not(distance):
    labels = np.repeat([0, 1, 2], [80, 10, 10])
    for seed in range(10):
        inputs = np.random.default_rng(seed).normal(size=(100, 3)) + distance * np.eye(3)[labels]
        svc = SVC(decision_function_shape="ovo").fit(inputs, labels)
        with pytest.raises(TrainingError, match="one score for each class"):
            scoring_of(SimpleNamespace(decision_function=svc.decision_function, predict=svc.predict), inputs[::2], 3)

        scores = RidgeClassifier().fit(inputs, labels).decision_function
        for shift in ([0.5, 0, 0], [0, 0.3, 0.3]):
            shifted = (scores(inputs) + shift).argmax(axis=1)
            scoring_of(SimpleNamespace(decision_function=scores, predict=lambda _, same=shifted: same), inputs, 3)


def test_an_exit_and_nan_fail_the_trial():
    class Exiting(SVC):
        def fit(self, x, y):
            raise SystemExit(3)

    class Undecided(SVC):
        def decision_function(self, x):
            return np.full(len(x), np.nan)

    with pytest.raises(RunError, match=r"called exit\(3\)"):
        scores_of(Exiting())
    with pytest.raises(RunError, match="NaN"):
        scores_of(Undecided())


def test_a_module_that_estimators_share_is_imported_once(monkeypatch):
    monkeypatch.setattr(user_modules, "_kept_sources", {})
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(sys, "path", list(sys.path))
    shared = {"in_common": ("in_common.py", b"")}
    user_modules.keep_importable(shared)
    module = importlib.import_module("in_common")
    user_modules.keep_importable(shared | {"other": ("other.py", b"")})
    assert sys.modules.pop("in_common") is module


@pytest.mark.parametrize("classes", [2, 3])
def test_columns_follow_the_estimators_classes(classes):
    ridge = RidgeClassifier().fit(INPUTS, LABELS % classes)

    def backwards(inputs):
        decisions = ridge.decision_function(inputs)
        return -decisions if classes == 2 else decisions[:, ::-1]

    reversed_ridge = SimpleNamespace(decision_function=backwards, classes_=ridge.classes_[::-1])
    expected = scoring_of(ridge, INPUTS, classes).scores(INPUTS)
    assert np.array_equal(scoring_of(reversed_ridge, INPUTS, classes).scores(INPUTS), expected)


def test_a_time_limit_is_checked_and_changes_no_id():
    def ids(**keys):
        return list(map(recipe_id, plan_of("sklearn.svm.SVC", **keys).recipes()))

    assert ids(time_limit=2.5) == ids()
    for bad in (0, -1, "soon", [1, 2]):
        with pytest.raises(InputError, match="time_limit"):
            ids(time_limit=bad)
