"""`fit`'s test file."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from biomedpy import InputError, fit, validate


def cohort(rows, seed, classes=2):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    columns = {"a": labels + random.normal(size=rows), "b": random.normal(size=rows)}
    return pd.DataFrame(columns).assign(side=random.choice(["left", "right"], rows), y=labels)


def equation(table, test_file, **options):
    return fit(table, "y", model="logreg", test_file=test_file, progress=False, **options)


def test_an_absent_class_is_handled_as_by_validate(tmp_path):
    test = cohort(150, 1, classes=3).query("y != 1")
    model = equation(cohort(300, 0, classes=3), test, out=tmp_path / "m")
    [expected] = validate(test, "y", model=model).summary["models"].values()
    found = model.estimate["test_file"]
    assert found["auc"] == pytest.approx(expected["auc"])
    assert found["auc_ci95"] == pytest.approx(expected["auc_ci95"])
    for name in "012":
        assert found["by_class"][name]["auc"] == pytest.approx(expected["by_class"][name]["auc"])
    assert found["by_class"]["1"]["auc"] is None
    assert "absent-class" in [note.code for note in model.estimate["notes"]]


def test_a_test_file_of_one_class_is_refused():
    with pytest.raises(InputError, match="class"):
        equation(cohort(200, 0), cohort(100, 1).query("y == 1"))


def test_rows_that_cannot_be_scored_are_left_out_and_counted():
    test = cohort(200, 1)
    test.loc[:2, "side"] = "both"
    test.loc[3:4, ["a", "b", "side"]] = None
    model = equation(cohort(200, 0), test)
    found = model.estimate["test_file"]
    assert sum(found["classes"].values()) == 195
    assert "unscored-test-rows" in [note.code for note in model.estimate["notes"]]
    assert found["auc"] == pytest.approx(roc_auc_score(test["y"][5:], model.predict_proba(test[5:])[:, 1]))


def test_the_test_file_s_copies_do_not_narrow_its_interval():
    once = cohort(100, 1)
    intervals = [
        equation(cohort(200, 0), test).estimate["test_file"]["auc_ci95"] for test in (once, pd.concat([once] * 4))
    ]
    assert intervals[1] == pytest.approx(intervals[0], abs=0.01)


def test_a_test_file_leaves_no_trace_in_the_model_and_no_path_on_its_page(tmp_path):
    folder = tmp_path / "clinic_of_dr_quill"
    folder.mkdir()
    table = cohort(200, 0)
    table.to_csv(folder / "t.csv", index=False)
    test = pd.concat([cohort(100, 1), table[:80]], ignore_index=True)
    test.loc[0, "y"] = None
    test.to_csv(folder / "new.csv", index=False)
    model = equation(folder / "t.csv", folder / "new.csv", out=tmp_path / "tested")
    equation(folder / "t.csv", None, out=tmp_path / "plain")
    assert (tmp_path / "tested").read_bytes() == (tmp_path / "plain").read_bytes()
    assert sum(model.estimate["test_file"]["classes"].values()) == 99
    assert "quill" not in json.dumps(model.estimate) + (tmp_path / "tested.html").read_text() + model._repr_html_()
