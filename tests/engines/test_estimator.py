"""Users' estimators, in child processes and on Dask's."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import biomedpy
from biomedpy.data.bundled import load_bundled
from biomedpy.errors import InputError
from biomedpy.execution.cluster import dispatcher
from biomedpy.execution.worker import Work
from biomedpy.exploration import classifiers
from biomedpy.exploration.reader import read_plan

pytestmark = pytest.mark.usefixtures("unsaved_figures")

HELPER = """
import os

def work(crashes):
    if crashes:
        os._exit(3)
"""
MODULE = """
import multiprocessing, os, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info
from helper import work

print("imported")
with open("pids", "a") as pids:
    print(subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"]).pid, file=pids)
POOL = ProcessPoolExecutor(1)

class Moody(LogisticRegression):
    def __init__(self, mood="fine", n_jobs=-1):
        super().__init__(max_iter=1 if mood == "hasty" else 100)
        self.mood, self.n_jobs = mood, n_jobs

    def fit(self, x, y):
        print("fitting")
        assert self.n_jobs == 1
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        self.n_jobs = None
        if self.mood == "dies":
            os._exit(3)
        POOL.submit(work, self.mood == "breaks").result()
        if self.mood == "spawns":
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(work, False).result()
        return super().fit(x, y)
"""
SCRIPT = """
import subprocess, sys, biomedpy
from biomedpy.report.plots import style
style.render_all = lambda _, kinds, dpi=None: dict.fromkeys(kinds, b"")
with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as own:
    run = biomedpy.explore("study.yaml", "run", workers=1, progress=False)
    own.communicate(b"\\n")
assert own.returncode == 0
assert "moody" not in sys.modules
print(run.trained)
"""


def test_a_bad_estimator_fails_its_own_trials_in_a_script_with_no_guard(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "moody.py").write_text(MODULE)
    (tmp_path / "script.py").write_text(SCRIPT)
    moods = "[dies, breaks, fine, spawns, hasty]"
    (tmp_path / "study.yaml").write_text(
        f"datasets: haber\nengines: {{mine: {{estimator: moody.Moody, params: {{mood: {moods}}}}}, logreg: {{}}}}"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout == "6\n"
    assert not any(psutil.pid_exists(int(pid)) for pid in (tmp_path / "pids").read_text().split())

    (tmp_path / "moody.py").write_text("raise SystemExit('a run is opened without the code')")
    run = biomedpy.open_run(tmp_path / "run")
    results = run.results.set_index("param_mood")
    assert results["status"].tolist() == ["failed", "failed", "ok", "ok", "ok", "ok"]
    assert "killed" in results["message"]["dies"]
    assert "BrokenProcessPool" in results["message"]["breaks"]
    assert any(reason.startswith("BrokenProcessPool: A process") for reason in run.failures)
    assert results["test_auc"]["fine"] == pytest.approx(results["test_auc"].iloc[-1], abs=0.002)
    assert "converge" in results["warning"]["hasty"]
    assert run.text.count(results["warning"]["hasty"]) == 1
    assert run.best_settings("mine")["params"].keys() == {"mood"}


def test_a_refusal_comes_back_from_the_child_that_imports(tmp_path):
    (tmp_path / "unready.py").write_text("import os\nraise KeyError(os.getpid())")
    (tmp_path / "study.yaml").write_text("datasets: haber\nengines: {mine: {estimator: unready.Mine}}")
    with pytest.raises(InputError, match=rf"study.yaml:2: unready cannot be imported: KeyError: (?!{os.getpid()}\.)"):
        read_plan(tmp_path / "study.yaml")


@pytest.fixture
def no_children(monkeypatch):
    """For sound estimators, which then train without the seconds that a child takes to start."""
    monkeypatch.setattr(dispatcher, "Work", lambda splits, *_: Work(splits))


def test_tuned_and_choices_equal_scikit_learns_nested_search(tmp_path, no_children):
    random = np.random.default_rng(0)
    values = random.normal(size=(150, 4)) * [1, 10, 100, 1]
    labels = (values[:, 0] * values[:, 3] + values[:, 1] / 10 + random.normal(size=150) > 0).astype(int)
    frame = pd.DataFrame(values).add_prefix("x").assign(y=labels, patient=np.arange(150) // 2)
    searches = {
        "svm": (make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.01, 1, 100], "svc__gamma": [0.02, 0.5]}),
        "forest": (RandomForestClassifier(8, random_state=1), {"max_features": [1, 1.0], "max_depth": [2, None]}),
    }
    study = {
        "datasets": {"file": frame, "label": "y", "group": "patient"},
        "split": {"folds": 3, "inner_folds": 3},
        "prepare": {"scale": "none"},
        "engines": {name: {"estimator": model, "params": grid} for name, (model, grid) in searches.items()},
    }
    run = biomedpy.explore(study, tmp_path, workers=1, progress=False)
    assert run.status == {"trials": 120, "done": 120, "failed": 0}
    assert len(run.results) == 30

    plan = read_plan(study)
    [dataset] = plan.datasets
    rows = {}  # each split's training and test rows
    for _, split in plan.splits():
        train, _, test = split.indices(dataset, dataset.table)
        rows[split] = [np.sort(train), np.sort(test)]
    patients = frame["patient"].to_numpy()
    assert all(set(patients[train]).isdisjoint(patients[test]) for train, test in rows.values())

    choices = run.table("choices").set_index(["engine", "fold"])
    means = dict.fromkeys(searches, 0)
    for name, (model, grid) in searches.items():
        for outer in (split for split in rows if not split.inner):
            inner = [[np.searchsorted(rows[outer][0], part) for part in rows[each]] for each in outer.inner_splits(3)]
            assert sorted(np.concatenate([test for _, test in inner])) == [*range(len(rows[outer][0]))]
            search = GridSearchCV(model, grid, scoring="roc_auc", cv=inner)
            found = cross_validate(search, values, labels, cv=[rows[outer]], scoring="roc_auc", return_estimator=True)
            ours = choices.loc[name, outer.fold]
            [theirs] = found["estimator"]
            [test_auc] = found["test_score"]
            chosen = {key: None if pd.isna(ours[f"param_{key}"]) else ours[f"param_{key}"] for key in grid}
            assert chosen == theirs.best_params_
            assert ours["test_auc"] == pytest.approx(test_auc)
            assert ours["inner_auc"] == pytest.approx(theirs.best_score_)
            means[name] += test_auc / 3

    [row] = run.table("tuned").to_dict("records")
    assert row["candidate"] == "forest"
    assert row["chosen_on"] == "inner folds"
    assert row["configurations"] == 4
    assert row["candidate_test_auc"] == pytest.approx(means["forest"])
    assert row["baseline_test_auc"] == pytest.approx(means["svm"])


def test_xgboost_and_imbalanced_learn_on_dask_processes_and_a_package_that_differs(tmp_path, monkeypatch):
    xgboost = pytest.importorskip("xgboost")
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    def engines(*names):
        known = {
            "xgb": {"estimator": xgboost.XGBClassifier, "params": {"n_estimators": 20, "subsample": 0.7}},
            "smote": {"estimator": make_pipeline(SMOTE(), SVC()), "params": {"smote__k_neighbors": [3, 5]}},
            "late": {"estimator": "latecomer.Classifier"},
        }
        return {"datasets": ["thyroid", "haber"], "engines": {name: known[name] for name in names}}

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        site = tmp_path / "site-packages"  # which the worker, started already, does not see
        site.mkdir()
        (site / "latecomer.py").write_text("from sklearn.svm import SVC as Classifier\n__version__ = '2.5'")
        monkeypatch.syspath_prepend(site)
        monkeypatch.setattr(classifiers, "_TAME_LIBRARIES", {"latecomer"})
        run = biomedpy.explore(engines("xgb", "smote", "late"), tmp_path / "there", client, progress=False)
    [(reason, count)] = run.failures.items()
    assert count == 2
    assert "no usable latecomer" in reason
    assert "latecomer 2.5" in reason

    there = run.results.query("status == 'ok'").set_index("trial")["test_auc"]
    here = biomedpy.explore(engines("xgb", "smote"), tmp_path / "here", workers=1, progress=False).results
    assert here.set_index("trial")["test_auc"].equals(there)
    assert len(there) == 6
    assert (there.head(3) > 0.95).all()


@pytest.mark.parametrize("name", ["haber", "thyroid"])
def test_the_svm_is_scikit_learns_with_each_class_against_the_rest(name, tmp_path):
    study = {"datasets": name, "engines": {"svm": {"cost": 3}}}
    [(grid, split)] = read_plan(study).splits()
    table = load_bundled(name)
    train, _, test = split.indices(grid.dataset, table)
    classes = len(table.classes)
    aucs = []
    for label in [1] if classes == 2 else range(classes):
        model = make_pipeline(StandardScaler(), SVC(C=3)).fit(table.values[train], table.labels[train] == label)
        aucs.append(roc_auc_score(table.labels[test] == label, model.decision_function(table.values[test])))
    [found] = biomedpy.explore(study, tmp_path, progress=False).results["test_auc"]
    assert found == pytest.approx(np.mean(aucs), abs=3e-3)
