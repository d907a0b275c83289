"""A user's estimator is trained again whenever its code changes, and only then."""

import importlib
import sys

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

import biomedpy
from biomedpy.execution import worker_state
from biomedpy.execution.local.children import ChildPool
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import read_plan

pytestmark = pytest.mark.usefixtures("unsaved_figures", "one_child")

METHOD = """
from sklearn.base import BaseEstimator, ClassifierMixin
{at_top}

class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        return self

    def decision_function(self, x):
        {in_body}
        return {sign} * x[:, 2]
"""
MODULES = ("my_method", "my_helper", "my_constants")


@pytest.fixture(scope="module")
def one_child():
    """For all the runs, as it takes seconds to start. They share their table and their split."""
    pool = ChildPool()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker_state, "ChildPool", lambda: pool)
        patch.setattr(pool, "stop", lambda: None)
        yield
    pool.stop()


def write_method(folder, sign, at_top="", in_body=""):
    (folder / "my_method.py").write_text(METHOD.format(sign=sign, at_top=at_top, in_body=in_body))


def explore(study, folder):
    """How many trials were trained, and the AUC of the user's method."""
    run = biomedpy.explore(study, folder / "run", workers=1, progress=False)
    return run.trained, run.results.set_index("engine")["test_auc"]["mine"]


@pytest.fixture
def study(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text("datasets: haber\nengines: {ffbp: {epochs: 2}, mine: {estimator: my_method.Mine}}")
    return path


def test_an_edited_module_is_trained_again(study, tmp_path):
    write_method(tmp_path, "+1")
    trained, auc = explore(study, tmp_path)
    assert trained == 2
    assert explore(study, tmp_path) == (0, auc)

    write_method(tmp_path, "-1")
    assert explore(study, tmp_path) == (1, pytest.approx(1 - auc))

    write_method(tmp_path, "+1")
    assert explore(study, tmp_path) == (0, auc)


def test_an_edited_module_that_it_imports_is_trained_again(study, tmp_path):
    write_method(tmp_path, "SIGN", at_top="from my_helper import SIGN")
    (tmp_path / "my_helper.py").write_text("SIGN = +1")
    _, auc = explore(study, tmp_path)

    (tmp_path / "my_helper.py").write_text("SIGN = -1")
    assert explore(study, tmp_path) == (1, pytest.approx(1 - auc))


def test_a_changed_object_is_trained_again(tmp_path):
    def study_of(sign):
        class Mine(GaussianNB):
            def predict_proba(self, x):
                return super().predict_proba(x)[:, ::sign]

        return {"datasets": "haber", "engines": {"mine": {"estimator": Mine()}}}

    _, auc = explore(study_of(+1), tmp_path)
    assert explore(study_of(+1), tmp_path) == (0, auc)
    assert explore(study_of(-1), tmp_path) == (1, pytest.approx(1 - auc))


def id_of(estimator):
    [recipe] = read_plan({"datasets": "haber", "engines": {"mine": {"estimator": estimator}}}).recipes()
    return recipe_id(recipe)


def test_an_objects_parameters_enter_its_id():
    forest = RandomForestClassifier()
    before = id_of(forest)
    assert id_of(RandomForestClassifier()) == before
    assert id_of(forest.set_params(max_depth=2)) != before


@pytest.mark.parametrize("place", ["at_top", "in_body"])
def test_an_objects_id_follows_the_modules_behind_its_own(place, tmp_path, monkeypatch):
    def id_with(constant):
        (tmp_path / "my_constants.py").write_text(f"SIGN = {constant}")
        importlib.invalidate_caches()
        try:
            return id_of(importlib.import_module("my_method").Mine())
        finally:
            for name in MODULES:
                sys.modules.pop(name, None)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write_method(tmp_path, "my_helper.sign()", **{place: "import my_helper"})
    (tmp_path / "my_helper.py").write_text("import my_constants\ndef sign(): return my_constants.SIGN")
    assert id_with("+1") == id_with("+1")
    assert id_with("+1") != id_with("-1")
