import io
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from biomedpy import EnsembleClassifier, InputError, explore, load_model
from biomedpy.exploration.reader import read_plan
from biomedpy.store.reader import StoredRun

ROOT = Path(__file__).parents[2]
LABEL = ["--label", "diagnosis", "--positive", "malignant"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_figures_hold_on_a_large_test_file_that_changes_nothing(patients, run_command, small_recipe):
    train, test = patients(500), patients(4000, seed=1)
    test.loc[:9, "site"] = "axilla"
    train.to_csv("train.csv", index=False)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    options = ["--sensitivity", 0.9, "--test-file", "test.csv", "--seed", 3, "--out", "new/m", "--json"]
    figures = json.loads(run_command("fit", "train.csv", *LABEL, *options).stdout)
    model, external = load_model("new/m"), figures["test_file"]
    assert external["auc"] == pytest.approx(roc_auc_score(test["diagnosis"], model.predict_proba(test)[:, 1]))
    assert external["sensitivity"] == recall_score(test["diagnosis"], model.predict(test), pos_label="malignant")
    assert figures["auc_ci95"][0] < external["auc"] < figures["auc_ci95"][1]
    assert external["sensitivity"] == pytest.approx(0.9, abs=0.05)
    assert figures["sensitivity"] == pytest.approx(0.9, abs=0.02) and figures["logistic_regression"]["as_good"]
    lost = figures["importances"]
    assert lost["size"] > 0.3 > lost["site"] > 0.01 > abs(lost["marker"])
    in_process = EnsembleClassifier(random_state=3).fit(train.drop(columns="diagnosis"), train["diagnosis"])
    np.testing.assert_allclose(in_process.predict_proba(test.iloc[:, :3]), model.predict_proba(test), atol=1e-6)


def test_a_patient_s_rows_cannot_vouch_for_each_other(run_command, small_recipe):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 30))).add_prefix("x").assign(who=range(40), ill=[0, 1] * 20)
    frame.loc[frame.index.repeat(5)].to_csv("t.csv", index=False)
    said = run_command("fit", "t.csv", "--label", "ill", "--group", "who", "--out", "m").stdout
    assert "do not show that the model is better than chance" in said


def test_several_classes_and_a_kept_run(patients, run_command, small_recipe):
    frame = patients(150, classes=("=low", "<b>mid", "high")).rename(columns={"size": "<i>$size^$"})
    frame.to_csv("t.csv", index=False)
    said = run_command("fit", "t.csv", "--label", "diagnosis", "--out", "m", "--run", "run").stdout
    assert "Mean AUC of the 3 classes" in said and "Recall" in said
    page = Path("m.html").read_text()
    assert "&lt;b&gt;mid" in page and "<b>" not in page and "<i>" not in page and page.count("<img") == 2
    run_command("predict", "m", "t.csv", "--out", "p.csv")
    found = pd.read_csv("p.csv")
    assert set(found) == {"prediction", "probability_=low", "probability_<b>mid", "probability_high"}
    assert (found["prediction"] == frame["diagnosis"].replace("=low", "'=low")).mean() > 0.6
    np.testing.assert_allclose(found.iloc[:, 1:].sum(axis=1), 1)
    run_command("ensemble", "run", "--out", "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()
    Path("study.yaml").write_text(StoredRun("run").provenance.source)
    assert read_plan("study.yaml").trials == StoredRun("run").counts["trials"]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--out", "t.csv", "--force"], "overwrite the input"),
        (["--out", "link", "--force"], "overwrite the input"),
        (["--out", "absent/../t.csv", "--force"], "overwrite the input"),
        (["--out", "notes", "--test-file", "notes.html", "--force"], "overwrite the input"),
        (["--out", "notes"], "notes.html: this file exists"),
        (["--out", "."], "folder"),
        (["--out", "t.csv/m"], "cannot write|Not a directory"),
        (["--out", "m", "--run", "m"], "overlap"),
        (["--out", "m", "--sensitivity", "90"], "such as 0.9"),
        (["--out", "m", "--test-file", "absent.csv"], "No such file"),
        (["--out", "m"], '"malignant" has 1 row, too few'),
    ],
)
def test_mistakes_are_refused_and_nothing_changes(arguments, remedy, patients, run_command):
    patients(30).assign(diagnosis=["benign"] * 29 + ["malignant"]).to_csv("t.csv", index=False)
    Path("link").symlink_to("t.csv")
    Path("notes.html").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=remedy):
        run_command("fit", "t.csv", *LABEL, *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_new_cases_unlike_the_training_rows_are_noticed(patients, run_command, small_recipe, caplog):
    frame = patients(200).assign(marker=np.linspace(1, 2, 200).round(3), site=["left", "right"] * 100)
    frame.assign(id=range(200)).to_csv("t.csv", index=False)
    figures = json.loads(run_command("fit", "t.csv", *LABEL, "--out", "m", "--json").stdout)
    assert any('Dropped column "id"' in note for note in figures["notes"])

    def warnings(table):
        caplog.clear()
        load_model("m").predict(table)
        return caplog.text

    logger = logging.getLogger("biomedpy")
    logger.addHandler(caplog.handler)
    try:
        assert not warnings(frame)
        assert "0.01 is outside the training rows' range, about 1 to 2" in warnings(frame.eval("marker = marker / 100"))
        assert "-999 is outside" in warnings(frame.replace({"marker": {2.0: -999}}))
        assert '"size": it is empty in every row' in warnings(frame.assign(size=np.nan))
        assert '"site": training never saw a gap' in warnings(frame.replace({"site": {"left": None}}))
    finally:
        logger.removeHandler(caplog.handler)

    Path("one.csv").write_text("size;site;marker\n-999;left;1,221\n")
    alone = pd.read_csv(io.StringIO(run_command("predict", "m", "one.csv", "--missing", "-999").stdout))
    expected = load_model("m").predict_proba({"size": np.nan, "site": "left", "marker": 1.221})[0, 1]
    assert alone["probability"].item() == pytest.approx(expected)

    Path("own.csv").write_text("outcome,prediction,probability\ndead,benign,0.3\n")
    with pytest.raises(InputError, match="`force=True`"):
        run_command("predict", "m", "t.csv", "--out", "own.csv")


def test_fit_resumes_its_own_run_and_leaves_another_alone(patients, run_command, small_recipe):
    patients(100).to_csv("t.csv", index=False)
    for _ in range(2):
        run_command("fit", "t.csv", *LABEL, "--out", "m", "--run", "own")
    explore({"datasets": "haber", "engines": "logreg"}, "study", progress=False)
    with pytest.raises(InputError, match="a run of `explore`"):
        run_command("fit", "t.csv", *LABEL, "--out", "m", "--run", "study")
    assert StoredRun("study").counts["trials"] == 1
