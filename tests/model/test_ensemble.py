"""`ensemble` on runs of every design, and `export` on networks of every kind."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from sklearn.metrics import roc_auc_score

from biomedpy import InputError, load_model
from biomedpy.ensemble.contest import pooling_link
from biomedpy.execution import clusters
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import read_plan
from biomedpy.model.classifier import Classifier
from biomedpy.model.file import read_model
from biomedpy.model.member import Member, mean_log_odds
from biomedpy.model.onnx_export import to_onnx
from biomedpy.store.reader import StoredRun

QUICK = {"ffsaroc": {"epochs": 5}}


def explore(folder, **sections):
    with trained(read_plan({"engines": QUICK} | sections), folder / "run", clusters.local(1), False):
        return folder / "run"


def by_onnx(model, frame):
    session = onnxruntime.InferenceSession(model)
    columns = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    numbers, categories = frame[columns["numbers"]], frame[columns["categories"]].fillna("")
    given = {"numbers": numbers.to_numpy(float), "categories": categories.to_numpy(object)}
    return session.run(None, {each.name: given[each.name] for each in session.get_inputs()})


@pytest.mark.parametrize("classes", [("no", "yes"), ("a", "b", "c")])
def test_numpy_and_onnx_repeat_the_kernels_for_every_kind_of_network(classes, patients, tmp_path):
    frame = patients(120, classes=classes)
    plan = {
        "datasets": [{"file": frame, "label": "diagnosis"}],
        "prepare": {"scale": ["standard", "clipped", "minmax", "rank", "none"], "select": [None, 1]},
        "network": {"hidden": ["linear", "3x2"], "activation": ["sigmoid", "tanh", "relu"]},
        "engines": {"ffsa": {"epochs": 1, "cycles": 10, "objective": ["auc", "cross_entropy"]}},
    }
    plan["network"]["outputs"] = [1, 2] if len(classes) == 2 else 3
    run = StoredRun(explore(tmp_path, **plan))
    table, trials = read_plan(plan).datasets[0].table, list(run.trials(list(run.results["trial"])))
    members = [Member(trial.preparation(), trial.predictor, pooling_link(trial)) for trial in trials]
    for member, trial in zip(members, trials, strict=True):
        link = member.link
        expected = trial.test.scores * link[:, 0] + link[:, 1]
        np.testing.assert_allclose(mean_log_odds([member], table.values[trial.test.rows - 1]), expected, atol=5e-3)

    link = np.array([[2.0, -0.3]] * len(members[0].link))
    classifier = Classifier(table.features, table.classes, members, link, 0.4 if len(classes) == 2 else None)
    new = patients(200, seed=1)
    new.loc[:2, "size"], new.loc[3, "site"] = [-50, 1e3, 0], "elsewhere"
    onnx.checker.check_model(exported := to_onnx(classifier), full_check=True)
    chances, called = by_onnx(exported.SerializeToString(), new)
    expected = classifier.probabilities(classifier.encode(classifier.read(new)))
    np.testing.assert_allclose(chances[:, -len(link) :], expected, atol=1e-9)
    assert list(called) == [classes[int(row[0] >= 0.4) if len(row) == 1 else row.argmax()] for row in expected]


@pytest.mark.parametrize(
    ("split", "says"),
    [
        ({"folds": 3, "validation_fraction": 0.3}, "the other folds chose"),
        ({"repeats": 2, "validation_fraction": 0.3}, "Validation rows chose"),
        ({"repeats": 2, "test_fraction": [0.5, 0.3]}, "most training rows: test_fraction 0.3"),
    ],
)
def test_the_estimate_and_the_probabilities_hold_on_new_rows(split, says, patients, run_command, tmp_path):
    patients(600).to_csv(table := tmp_path / "t.csv", index=False)
    run = explore(
        tmp_path,
        datasets=[{"file": str(table), "label": "diagnosis", "positive": "malignant"}],
        split=split,
        prepare={"balance": ["none", "undersample"]},
        engines=QUICK | {"ffsa": {"epochs": 5}, "logreg": {}, "som": {"epochs": 2}},
    )
    said = " ".join(run_command("ensemble", run, "--out", tmp_path / "m", "--table", table).stdout.split())
    assert says in said and "no weights of som" in said and "Logistic regression" in said
    new = patients(4000, seed=1)
    ill, chances = new["diagnosis"] == "malignant", load_model(tmp_path / "m").predict_proba(new)[:, 1]
    assert float(said.split()[4]) == pytest.approx(roc_auc_score(ill, chances), abs=0.04)
    assert chances.mean() == pytest.approx(ill.mean(), abs=0.04)


def test_datasets_simulations_and_runs_without_networks(run_command, tmp_path):
    datasets = [{"simulate": "gaussian", "features": [2, 3]}, "haber"]
    run = explore(tmp_path, datasets=datasets, split={"train_size": 60, "test_size": 60}, engines=["logreg", QUICK])
    out = ["--out", tmp_path / "m"]
    for arguments, remedy in (
        (out, "one of gaussian, haber"),
        ([*out, "--dataset", "habr"], "Did you mean haber"),
        ([*out, "--dataset", "haber", "--table", run / "x.csv"], "not the table"),
        (["--dataset", "haber", "--force", "--out", next(run.glob("*.sqlite*"))], "overwrite the input"),
    ):
        with pytest.raises(InputError, match=remedy):
            run_command("ensemble", run, *arguments)
    figures = json.loads(run_command("ensemble", run, *out, "--dataset", "gaussian", "--json").stdout)
    assert figures["networks"] == 1 and figures["auc"] > 0.7 and figures["importances"] is None
    assert len(read_model(tmp_path / "m").features) == 2
    figures = json.loads(run_command("ensemble", run, *out, "--dataset", "haber", "--json").stdout)
    assert set(figures["importances"]) == {"age", "operation_year", "positive_nodes"}

    explore(tmp_path, datasets=["haber"], engines=["logreg"])
    with pytest.raises(InputError, match="no trained feedforward network"):
        run_command("ensemble", run, *out)
