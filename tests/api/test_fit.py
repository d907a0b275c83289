import html
import io
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score
from support.findings import announced, refused

from biomedpy import EnsembleClassifier, InputError, explore, fit, load_model
from biomedpy._utils.notes import Severity
from biomedpy.api.validate import validate
from biomedpy.exploration.reader import read_plan
from biomedpy.store.reader import StoredRun
from biomedpy.store.writer import open_writer

pytestmark = pytest.mark.usefixtures("svg_figures")

ROOT = Path(__file__).parents[2]
LABEL = ["--label", "diagnosis", "--positive", "malignant"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def simple(rows=200):
    random = np.random.default_rng(0)
    labels = np.arange(rows) % 2
    return pd.DataFrame({"a": labels + random.normal(size=rows), "b": random.normal(size=rows), "y": labels})


def fitted(frame, **options):
    return fit(frame, "y", progress=False, **options)


def said(model):
    """Its text on one line."""
    return " ".join(model.text.split())


def codes(model):
    return [note.code for note in model.estimate["notes"]]


def test_the_estimate_holds_on_a_large_test_file_that_changes_nothing(patients, run_command, small_recipe):
    train = patients(500)
    test = patients(4000, seed=1)
    test.loc[:9, "site"] = "axilla"
    train.to_csv("train.csv", index=False)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    options = ["--sensitivity", 0.9, "--test-file", "test.csv", "--seed", 3, "--out", "new/m", "--json"]
    estimate = json.loads(run_command("fit", "train.csv", *LABEL, *options).stdout)
    model = load_model("new/m")

    external = estimate["test_file"]
    assert external["auc"] == pytest.approx(roc_auc_score(test["diagnosis"], model.predict_proba(test)[:, 1]))
    assert external["sensitivity"] == recall_score(test["diagnosis"], model.predict(test), pos_label="malignant")
    assert estimate["auc_ci95"][0] < external["auc"] < estimate["auc_ci95"][1]
    assert external["sensitivity"] == pytest.approx(0.9, abs=0.05)
    assert estimate["sensitivity"] == pytest.approx(0.9, abs=0.02)
    assert estimate["logistic_regression"]["auc"] == pytest.approx(estimate["auc"], abs=0.02)
    importances = estimate["importances"]
    assert importances["size"] > 0.3 > importances["site"] > 0.01 > abs(importances["marker"])

    in_process = EnsembleClassifier(random_state=3).fit(train.drop(columns="diagnosis"), train["diagnosis"])
    np.testing.assert_allclose(in_process.predict_proba(test.iloc[:, :3]), model.predict_proba(test), atol=1e-6)


def test_a_patient_s_rows_cannot_vouch_for_each_other(run_command, small_recipe):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 30))).add_prefix("x").assign(who=range(40), ill=[0, 1] * 20)
    frame.loc[frame.index.repeat(5)].to_csv("t.csv", index=False)
    result = run_command("fit", "t.csv", "--label", "ill", "--group", "who", "--out", "m", "--json")
    assert json.loads(result.stdout)["auc_ci95"][0] < 0.5


def test_several_classes_and_a_kept_run(patients, run_command, small_recipe):
    frame = patients(150, classes=("=low", "<b>mid", "high")).rename(columns={"size": "<i>$size^$"})
    frame.to_csv("t.csv", index=False)
    text = run_command("fit", "t.csv", "--label", "diagnosis", "--out", "m", "--run", "run").stdout
    assert "Mean AUC" in text
    assert "Recall" in text
    page = Path("m.html").read_text()
    assert "&lt;b&gt;mid" in page
    assert "<b>" not in page
    assert "<i>" not in page
    assert page.count("<img") == 3

    run_command("predict", "m", "t.csv", "--out", "p.csv")
    found = pd.read_csv("p.csv")
    assert set(found) == {"prediction", "probability_=low", "probability_<b>mid", "probability_high"}
    assert (found["prediction"] == frame["diagnosis"].replace("=low", "'=low")).mean() > 0.6
    np.testing.assert_allclose(found.iloc[:, 1:].sum(axis=1), 1)

    run_command("ensemble", "run", "--out", "again", "--table", "t.csv")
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
        (["--out", "m", "--model", "laso"], "Did you mean lasso"),
        (["--out", "m", "--sensitivity", "90"], "such as 0.9"),
        (["--out", "m", "--test-file", "absent.csv"], "No such file"),
        (["--out", "m"], '"malignant".*too few'),
    ],
)
def test_mistakes_are_refused_and_nothing_changes(arguments, remedy, patients, run_command):
    patients(30).assign(diagnosis=["benign"] * 29 + ["malignant"]).to_csv("t.csv", index=False)
    if "link" in arguments:
        with suppress(OSError):
            Path("link").symlink_to("t.csv")
        if not Path("link").is_symlink():
            pytest.skip("Windows needs a privilege for symbolic links, and Wine 8 makes none")
    Path("notes.html").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=remedy):
        run_command("fit", "t.csv", *LABEL, *arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_new_cases_unlike_the_training_rows_are_noticed(patients, run_command, small_recipe, caplog):
    frame = patients(200).assign(marker=np.linspace(1, 2, 200).round(3), site=["left", "right"] * 100)
    frame.assign(id=range(200)).to_csv("t.csv", index=False)
    model = fit("t.csv", "diagnosis", positive="malignant", out="m", progress=False)
    assert [note.column for note in model.estimate["notes"] if note.severity == Severity.ACTION] == ["id"]

    predict = load_model("m").predict
    caplog.clear()
    predict(frame)
    assert announced(caplog) == []
    assert refused(predict, frame.assign(size=np.nan)) == {("empty-feature", "size")}
    assert refused(predict, frame.eval("marker = marker / 100")) == {("other-unit", "marker")}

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


def test_a_test_file_is_checked_as_new_cases_are_and_its_calibration_is_validate_s():
    frame = simple()
    other_units = frame.assign(a=frame["a"] * 18)
    assert refused(fitted, frame, test_file=other_units, model="logreg") == {("other-unit", "a")}
    model = fitted(frame, test_file=other_units, model="logreg", trust="a")
    assert model.estimate["notes"][codes(model).index("miscalibrated")] in said(model)
    [expected] = validate(other_units, label="y", model=model).summary["models"].values()
    for name in ("calibration_slope", "calibration_intercept_ci95", "observed_expected"):
        assert model.estimate["test_file"][name] == pytest.approx(expected[name])
    assert model.figure("calibration").axes[0].get_xlabel() == "Predicted risk"
    assert "miscalibrated" not in codes(fitted(frame, test_file=simple(600)[200:], model="logreg"))


def test_a_cell_that_a_note_quotes_reaches_the_terminal_alone(logged_notes):
    test_file = simple(600)[200:]
    test_file.loc[200, "a"] = 987654
    model = fitted(simple(), test_file=test_file, model="logreg")
    assert any("987654" in note for note in logged_notes)
    assert "987654" not in json.dumps(model.estimate)
    assert "987654" not in model.save("m").read_text()


def test_four_groups_give_no_interval_and_say_why(small_recipe):
    model = fitted(simple().assign(g=np.arange(200) % 4), group="g")
    baseline = model.estimate["logistic_regression"]
    assert "too-few-groups" in codes(model)
    assert "cannot tell" in said(model)
    assert [value for name, value in (model.estimate | baseline).items() if name.endswith("_ci95")] == [None] * 10
    assert not baseline["as_good"]


def test_fourteen_groups_give_a_rough_interval(small_recipe):
    model = fitted(simple().assign(g=np.arange(200) % 14), group="g")
    assert "few-groups" in codes(model)
    assert model.estimate["auc_ci95"] is not None


def test_no_evidence_is_not_as_good(small_recipe):
    model = fitted(simple(30).drop(columns="a"))
    assert "cannot tell" in said(model)
    assert "as good" not in said(model)
    assert "better than chance" in said(model)
    assert model.estimate["logistic_regression"]["as_good"] is False
    assert "may be noise" in model.save("m").read_text()


def test_what_was_done_to_the_table_is_recorded_everywhere():
    once = simple(60).assign(c=np.arange(60) * 0.37 % 1)
    model = fitted(pd.concat([once, once]), model="lasso")
    [note] = [note for note in model.estimate["notes"] if note.severity == Severity.ACTION]
    assert note in html.unescape(model.save("m").read_text()).split("What was done to the table")[1]
    assert note in html.unescape(model._repr_html_())
    assert load_model("m").explanation["actions"] == [note]


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [0.0, 1.0], ["no", "yes"]])
def test_a_frame_gets_its_own_labels_back_and_a_loaded_model_text(labels):
    frame = simple(80).assign(y=labels * 40)
    model = fitted(frame, model="logreg", out="m")
    assert model.classes == tuple(labels)
    assert type(model.classes[0]) is type(labels[0])
    assert (model.predict(frame) == frame["y"]).mean() > 0.6
    assert all(isinstance(label, str) for label in load_model("m").predict(frame))


def test_a_saved_model_remembers_how_its_table_was_read():
    frame = simple(80).round(2).astype(object)
    frame.loc[:5, "a"] = "absent"
    frame.loc[6:11, "b"] = 0
    frame.to_csv("t.csv", index=False)
    fit("t.csv", "y", model="logreg", recode="a:absent=-3", missing_in="b=0", out="m", progress=False)
    clean = frame.replace({"a": {"absent": -3}, "b": {0: np.nan}}).astype(float)
    np.testing.assert_array_equal(load_model("m").predict_proba("t.csv"), load_model("m").predict_proba(clean))


def test_the_next_fit_removes_what_a_killed_one_left_and_spares_a_live_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("killed", "live", "kept"):
        with open_writer(Path(f"biomedpy-fit-{name}")):
            pass
    Path("biomedpy-fit-kept/results.csv").write_text("a run that a user chose to keep")
    with open_writer(Path("biomedpy-fit-live")):
        fitted(simple(80), model="logreg")
    assert sorted(path.name for path in Path().glob("biomedpy*")) == ["biomedpy-fit-kept", "biomedpy-fit-live"]


def test_a_wide_table_is_screened_inside_each_training_part(small_recipe):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 1020))).add_prefix("x").assign(y=[0, 1] * 20)
    model = fitted(frame)
    assert model.estimate["auc_ci95"][0] < 0.5
    assert len(model.estimate["importances"]) == len(model.features) == 1020
    assert max(member.preparation.inputs for member in model._classifier.members) <= 300


def test_figures_and_a_notebook_s_display(patients, small_recipe):
    frame = patients(100).rename(columns={"diagnosis": "y"}).replace("malignant", "<b>ill")
    settings = dict(matplotlib.rcParams)
    model = fitted(frame, positive="<b>ill")
    curve = model.explanation["partial_dependence"]["size"]
    for value, probability in zip(curve["values"], curve["probabilities"]["<b>ill"], strict=True):
        assert model.predict_proba(frame.assign(size=value))[:, 1].mean() == pytest.approx(probability, abs=1e-6)
    assert list(model.figure("dependence").axes[0].lines[0].get_xdata()) == curve["values"]
    assert model.explain()["feature"][0] == "size"
    assert model.figure("importances").axes[0].get_yticklabels()[0].get_text() == "size"
    assert f"{model.estimate['brier']:.3f} (" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
    assert dict(matplotlib.rcParams) == settings
    with pytest.raises(InputError, match="Choose from curves, decision, importances, dependence"):
        model.figure("odds_ratios")


def hospitals(signal):
    """`machine` gives the site away, and the sites differ in prevalence."""
    random = np.random.default_rng(0)
    site = np.arange(720) % 6
    labels = random.random(720) < np.array([0.1, 0.2, 0.35, 0.5, 0.7, 0.85])[site]
    values = {"machine": site + 0.2 * random.normal(size=720), "a": signal * labels + random.normal(size=720)}
    return pd.DataFrame(values).assign(hospital=np.array(list("ABCDEF"))[site], y=labels.astype(int))


def test_leaving_sites_out_gives_chance_where_folds_look_good(small_recipe):
    assert fitted(hospitals(0), ignore="hospital", model="logreg").estimate["auc_ci95"][0] > 0.7
    model = fitted(hospitals(0), site="hospital")
    low, high = model.estimate["auc_ci95"]
    assert low < 0.5 < high
    assert model.features == ("machine", "a")
    assert "new sites" in said(model)
    assert "each of 6 sites" in said(model)


def test_the_site_is_the_unit():
    without_events = hospitals(1).query("y == 0")[:9].assign(hospital="G", a=0.01 * np.arange(9))
    frame = pd.concat([hospitals(1), without_events], ignore_index=True)
    model = fitted(frame, site="hospital", model="lasso", run="run")
    estimate = model.estimate
    aucs = StoredRun("run").results.dropna(subset="site").pivot(index="site", columns="engine", values="test_auc")
    alone = aucs["lasso"].drop("group 1 of the sites")  # G is held out with A
    assert {name: estimate["sites"][name]["auc"] for name in alone.index} == pytest.approx(dict(alone))
    assert sorted(estimate["sites"]) == list("ABCDEF")
    assert estimate["auc"] == pytest.approx(aucs["lasso"].mean(), abs=0.02)
    assert estimate["auc_prediction95"][0] < estimate["auc_ci95"][0]
    assert codes(model).count("untested-sites") == 1
    with pytest.raises(InputError, match="two sites"):
        fit(frame.query("hospital in ('A', 'G')"), "y", site="hospital")


def test_a_site_of_three_patients_is_shown_without_its_outcomes():
    tiny = pd.DataFrame({"machine": [1.1, 2.2, 3.3], "a": [-1, 2, 3], "hospital": "G", "y": [0, 1, 1]})
    model = fitted(pd.concat([hospitals(1), tiny], ignore_index=True), site="hospital", model="logreg")
    assert model.estimate["sites"]["G"] == {"auc": None, "auc_ci95": None, "rows": 3, "classes": None}
    page = model.save("m").read_text()
    assert "2 of 3<" not in page
    assert "separated" not in page


def test_a_small_site_that_lacks_a_class_is_not_named():
    tiny = pd.DataFrame({"machine": [1.1, 2.2], "a": [2.5, 3.5], "hospital": "Outpost", "y": 1})
    model = fitted(pd.concat([hospitals(1), tiny], ignore_index=True), site="hospital", model="logreg")
    assert "untested-sites" in codes(model)
    assert "Outpost" not in json.dumps(model.estimate)
    # Nor do its outcomes follow by subtraction.
    assert model.estimate["new_sites"]["classes"] == model.estimate["same_sites"]["classes"]
    assert sum(site["classes"] is None for site in model.estimate["sites"].values()) == 1
