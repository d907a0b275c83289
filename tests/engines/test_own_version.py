"""biomedpy's version is part of the id of an estimator that is or uses biomedpy's own, and of no other."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biomedpy
from biomedpy.engines.user_modules import version_of
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import read_plan

LATER_VERSION = "99.0"
ID_OF_ENSEMBLE = """
from biomedpy.exploration.plan import recipe_id
from biomedpy.exploration.reader import read_plan
engines = {"mine": {"estimator": "biomedpy.EnsembleClassifier"}}
split = {"train_size": 100, "test_size": 100, "prevalence": 0.5}
[recipe] = read_plan({"datasets": {"simulate": "gaussian"}, "split": split, "engines": engines}).recipes()
print(recipe_id(recipe))
"""


def id_of(estimator):
    version_of.cache_clear()
    [recipe] = read_plan({"datasets": "haber", "engines": {"mine": {"estimator": estimator}}}).recipes()
    return recipe_id(recipe)


@pytest.fixture
def later_id_of(monkeypatch):
    """The id that a later release would give."""

    def later_id_of(estimator):
        with monkeypatch.context() as patched:
            patched.setattr(biomedpy, "__version__", LATER_VERSION)
            return id_of(estimator)

    yield later_id_of
    version_of.cache_clear()


def using_a_global():
    class Mine(GaussianNB):
        def score(self, x, y):
            return biomedpy.roc.auc(y, self.predict_proba(x)[:, 1])

    return Mine()


def importing_when_called():
    class Mine(GaussianNB):
        def score(self, x, y):
            from biomedpy import roc

            return roc.auc(y, self.predict_proba(x)[:, 1])

    return Mine()


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: "biomedpy.EnsembleClassifier", id="path"),
        pytest.param(lambda: biomedpy.EnsembleClassifier, id="class"),
        pytest.param(lambda: biomedpy.NetworkClassifier(), id="instance"),
        pytest.param(lambda: make_pipeline(StandardScaler(), biomedpy.NetworkClassifier()), id="pipeline"),
        using_a_global,
        importing_when_called,
    ],
)
def test_an_estimator_that_uses_biomedpy_gets_a_new_id_with_each_release(make, later_id_of):
    estimator = make()
    before = id_of(estimator)
    assert later_id_of(estimator) != before
    assert id_of(estimator) == before


def test_so_does_a_users_module_that_imports_biomedpy(tmp_path, monkeypatch, later_id_of):
    (tmp_path / "my_wrapper.py").write_text("import biomedpy\nclass Mine(biomedpy.NetworkClassifier): ...")
    monkeypatch.chdir(tmp_path)
    assert later_id_of("my_wrapper.Mine") != id_of("my_wrapper.Mine")


def test_any_other_estimator_keeps_its_id(tmp_path, monkeypatch, later_id_of):
    class Mine(GaussianNB):
        def fit(self, x, y):
            import numpy as np

            return super().fit(np.abs(x), y)

    (tmp_path / "my_bayes.py").write_text("from sklearn.naive_bayes import GaussianNB as Mine")
    monkeypatch.chdir(tmp_path)
    for estimator in ("sklearn.svm.SVC", "my_bayes.Mine", make_pipeline(StandardScaler(), GaussianNB()), Mine()):
        assert later_id_of(estimator) == id_of(estimator)


def test_an_editable_install_counts_by_the_version_in_its_source_tree(tmp_path, later_id_of):
    """Such a tree is on Python's path, outside site-packages, and any metadata has the version of its installation."""
    package = tmp_path / "source" / "biomedpy"
    shutil.copytree(Path(biomedpy.__file__).parent, package)
    with (package / "version.py").open("a") as file:
        file.write(f"__version__ = {LATER_VERSION!r}\n")
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    done = subprocess.run(
        [sys.executable, "-c", ID_OF_ENSEMBLE], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == later_id_of("biomedpy.EnsembleClassifier")
    assert done.stdout.strip() != id_of("biomedpy.EnsembleClassifier")
