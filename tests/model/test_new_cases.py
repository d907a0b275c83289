"""What a saved model does with each row of new cases."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.findings import announced, refused

import biomedpy
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cases.encoding import encode_cases
from biomedpy.data.cells.reading import Reading
from biomedpy.data.table import Feature
from biomedpy.model.file import read_model, write_model

STORED = Path(__file__).parent / "stored"


def patients(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 10, rows).round(),
            "cells": random.lognormal(8.8, 0.3, rows).round(),
            "load": random.lognormal(3, 0.5, rows).round(1),
            "dipstick": random.choice(["neg", "pos"], rows),
            "ward": random.choice(["east", "west"], rows),
        }
    )
    risk = (frame["age"] - 60) / 10 + (frame["dipstick"] == "pos") + random.logistic(size=rows)
    return frame.assign(ill=(risk > 0.5).astype(int))


TRAINING = patients(200, 0)
TRAINING.loc[:7, "ward"] = [f"annex {row // 2}" for row in range(8)]
NEW = patients(30, 1).astype(object)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("cases") / "equation.model"
    biomedpy.fit(TRAINING, "ill", model="logreg", out=path, workers=1)
    return path


@pytest.fixture
def model(path):
    return biomedpy.load_model(path)


@pytest.fixture
def odd():
    """The first row has a level that training never saw, and the second has no input."""
    odd = NEW.copy()
    odd.loc[0, "dipstick"] = "cloudy"
    odd.iloc[1, :-1] = None
    return odd


def test_rows_that_cannot_be_scored_have_no_results_and_a_reason(model, odd):
    frame = model.predictions(odd)
    assert list(frame) == ["prediction", "probability", "reason"]
    assert frame["probability"].isna().tolist() == frame["reason"].notna().tolist() == [True] * 2 + [False] * 28
    assert "dipstick" in frame["reason"][0]
    assert np.isnan(model.predict_proba(odd)[:2]).all()
    assert model.predict(odd)[:2].tolist() == [None, None]
    np.testing.assert_array_equal(model.predict_proba(odd)[2:], model.predict_proba(NEW)[2:])


def test_the_reason_is_there_only_when_it_is_needed(model):
    assert list(model.predictions(NEW)) == ["prediction", "probability"]


def test_another_kind_of_model_scores_an_unknown_level(path, odd):
    classifier = replace(read_model(path), explanation=None)
    assert classifier.cases(classifier.read(odd)).scorable[:2].tolist() == [True, False]


def test_an_unknown_level_goes_where_the_rare_ones_went(model):
    case = NEW.iloc[0].to_dict()
    new_ward = model.predict_proba(case | {"ward": "north"})
    np.testing.assert_array_equal(new_ward, model.predict_proba(case | {"ward": "annex 1"}))
    assert new_ward[0, 1] not in [model.predict_proba(case | {"ward": ward})[0, 1] for ward in ("east", "west")]


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx"])
def test_the_command_counts_them_and_replaces_its_own_file(path, odd, name, run_command, tmp_path):
    odd.to_csv(tmp_path / "t.csv", index=False)
    for _ in range(2):
        result = run_command("predict", path, tmp_path / "t.csv", "--out", tmp_path / name)
    assert "28 predictions" in result.output
    written = (
        pd.read_csv(tmp_path / name) if name.endswith("csv") else pd.read_excel(tmp_path / name, engine="openpyxl")
    )
    assert written.iloc[:2, :2].isna().all(axis=None)


def test_every_method_refuses_and_takes_the_remedy(model):
    new = NEW.assign(dipstick=NEW["dipstick"].map({"neg": "negative", "pos": "positive"}), load=NEW["load"] * 1000)
    for method in (model.predict, model.predict_proba, model.predictions):
        assert refused(method, new) == {("respelled-levels", "dipstick"), ("other-unit", "load")}
    recode = {"dipstick": {"negative": "neg", "positive": "pos"}}
    mended = model.predict_proba(new.assign(load=NEW["load"]), recode=recode)
    np.testing.assert_array_equal(mended, model.predict_proba(NEW))


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("cells", ["6.123", "7.001,5", "12.345"], {}),
        ("cells", ["6,123", "7,001.5", "12,345"], {}),
        ("load", ["Not detected", "not done", "<5", "40 H", "-"], {}),
        ("load", ["12 mg", "30 mg"], {"numeric": ["load"]}),
        ("dipstick", ["-", "+", "POS", "NA", "cloudy"], {}),
        ("ward", ["north", "", "East"], {}),
    ],
)
def test_a_risk_does_not_depend_on_the_other_rows(model, name, cells, options, tmp_path):
    new = NEW.astype(str).assign(age="61", cells="7000", load="20")
    new.loc[: len(cells) - 1, name] = cells

    def risks(rows):
        rows.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
        return model.predictions(tmp_path / "t.tsv", **options)["probability"].to_numpy()

    alone = [risks(new[row : row + 1])[0] for row in range(len(cells))]
    np.testing.assert_allclose(alone, risks(new)[: len(cells)])


@pytest.mark.parametrize("kind", ["logreg", "lasso"])
def test_a_blank_category_counts_as_the_commonest_though_training_had_none(kind):
    training = patients(400, 2).drop(columns="ward")
    training = training[(training["dipstick"] == "pos") | (training.index % 2 == 0)]
    equation = biomedpy.fit(training, "ill", model=kind, progress=False)
    cases = training.iloc[[0, 0, 0]].assign(dipstick=["neg", "pos", None])
    reference, commonest, blank = equation.predict_proba(cases)[:, 1]
    assert blank == pytest.approx(commonest)
    assert blank > reference + 0.02
    assert equation.explanation["blanks"] == {"dipstick": "pos"}


def test_boxes_and_undetected_results_are_read_as_in_training():
    features = [Feature("cough", ("blank", "x"), blank_level=0), Feature("load", undetected=0.5)]
    frame = pd.DataFrame({"cough": ["", "x", "Checked"], "load": ["Not detected", "TND", "7"]})
    values, _ = encode_cases(Reading().new_cases(frame, features, {}), features)
    assert values.tolist() == [[0, 0.5], [1, 0.5], [1, 7]]


def test_a_saved_model_knows_its_training_rows_in_another_layout(path):
    classifier = read_model(path)

    def refusal(frame):
        return classifier.training_rows_in(classifier.cases(classifier.read(frame)).values)

    assert refusal(TRAINING.iloc[::-2, ::-1].assign(extra=1)).code == "training-rows"
    assert refusal(patients(200, 2)) is None


def test_an_equations_notes_keep_their_codes(path, tmp_path):
    classifier = read_model(path)
    note = Note("few-events", "There are few.", Severity.WARNING, "age")
    write_model(
        replace(classifier, explanation=classifier.explanation.model_copy(update={"notes": [note]})), tmp_path / "m"
    )
    assert [each.to_json() for each in read_model(tmp_path / "m").explanation.notes] == [note.to_json()]


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_model_checks_what_it_can(version):
    cases = pd.read_csv(STORED / "format-1.csv", keep_default_na=False, na_values=[""])
    cases = cases.assign(site=cases["site"].str[0], size=np.nan)
    found = refused(biomedpy.load_model(STORED / f"format-{version}.model").predictions, cases)
    assert found == {("respelled-levels", "site"), ("empty-feature", "size")}


def test_only_an_old_model_is_called_unsafe_when_it_is_written_again(model, tmp_path, caplog):
    model.export(tmp_path / "new.onnx")
    assert announced(caplog) == []
    write_model(read_model(STORED / "format-2.model"), tmp_path / "m")
    biomedpy.load_model(tmp_path / "m").export(tmp_path / "old.onnx")
    assert [note.code for note in announced(caplog)] == ["unsafe-model"] * 2
