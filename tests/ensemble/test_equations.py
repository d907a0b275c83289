"""`logreg` and `lasso` as models, against statsmodels and against their own printed equations."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, softmax

from biomedpy import EnsembleClassifier, InputError, fit, load_model
from biomedpy.report.blocks import as_text
from biomedpy.report.model.explanation import explanation_parts


def ward(rows=400, classes=2):
    """Columns of very different units, with missing values, and patients who come twice."""
    random = np.random.default_rng(0)
    who = np.arange(rows) // 2
    a, b, c = random.normal(size=(3, rows))
    stage = random.choice(["I", "II", "III"], rows)
    frailty = random.normal(size=rows)[who]
    risk = a + 0.6 * b + (stage == "III") + frailty + random.logistic(size=rows)
    frame = pd.DataFrame({"year": 2010 + 3 * a, "cells": 4e6 + 5e5 * b, "trace": 1e-3 * c, "stage": stage})
    frame = frame.mask(random.random(frame.shape) < 0.06)
    cuts = [1] if classes == 2 else [-0.8, 1]
    return frame.assign(who=who, y=np.digitize(risk, cuts))


def filled(frame):
    return frame.fillna(frame.median(numeric_only=True).to_dict() | {"stage": "unrecorded"})


def saved(frame, model, folder):
    inputs = frame.drop(columns=["y", "who"])
    EnsembleClassifier(model=model, random_state=0).fit(inputs, frame["y"]).save(folder / "m")
    return load_model(folder / "m")


@pytest.mark.parametrize(("classes", "grouped"), [(2, False), (2, True), (3, False)])
def test_logreg_is_statsmodels(classes, grouped):
    frame = filled(ward(classes=classes))
    options = {"group": "who"} if grouped else {"ignore": "who"}
    found = fit(frame, "y", model="logreg", progress=False, **options).explanation
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": frame["who"]}} if grouped else {}
    model = (smf.logit if classes == 2 else smf.mnlogit)("y ~ stage + year + cells + trace", frame)
    oracle = model.fit(disp=0, **robust)
    expected = np.column_stack([np.ravel(oracle.params, "F"), oracle.conf_int()]).reshape(classes - 1, 7, 3)
    for name, of_class, p_values in zip("12", expected, np.reshape(oracle.pvalues.T, (-1, 7)), strict=False):
        terms = [term for term in found["terms"] if term["class"] in (None, name)]
        assert [term["level"] for term in terms] == [None, None, None, "II", "III", "unrecorded"]
        terms = [terms[at] for at in (3, 4, 5, 0, 1, 2)]
        start = [found[key] if classes == 2 else found[key][name] for key in ("intercept", "intercept_ci95")]
        ours = [[start[0], *start[1]], *([term["coefficient"], *term["coefficient_ci95"]] for term in terms)]
        np.testing.assert_allclose(ours, of_class, rtol=1e-7)
        np.testing.assert_allclose([term["p_value"] for term in terms], p_values[1:], rtol=1e-5)
        np.testing.assert_allclose([term["odds_ratio_ci95"] for term in terms], np.exp(of_class[1:, 1:]), rtol=1e-6)
    assert found["errors"] == ("cluster-robust" if grouped else "wald")
    assert found["references"] == {"stage": "I"}


def test_a_fill_is_about_the_median_and_no_patient_s_value(tmp_path):
    frame = ward(401)
    for name, fill in saved(frame, "logreg", tmp_path).explanation["fills"].items():
        assert (frame[name].dropna() < fill).mean() == pytest.approx(0.5, abs=0.01)
        assert fill not in set(frame[name])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["logreg", "lasso"])
def test_the_printed_equation_gives_the_probabilities(kind, classes, tmp_path):
    frame = ward(classes=classes)
    model = saved(frame, kind, tmp_path)
    text = as_text(explanation_parts(model._explanation))
    fills = re.search(r"the median: (.*?)\.\s", text.replace("\n", " "))[1].split("; ")
    level = (
        re.search(r"counts as a level: stage is (\w+)", " ".join(text.split()))[1] if kind == "logreg" else "missing"
    )
    rows = frame.fillna({name: float(value) for name, value in map(str.split, fills)} | {"stage": level})
    sums = [np.zeros(len(rows))]
    for table in text.split("Coefficient")[1:]:
        sums.append(np.zeros(len(rows)))
        for value, number, category, level in re.findall(r"(?m)^  ([+-]\S+)(?: +x (\w+)| +if (\w+) is (\w+))?", table):
            sums[-1] += float(value) * (rows[number] if number else rows[category] == level if category else 1)
    np.testing.assert_allclose(softmax(np.array(sums).T, axis=1), model.predict_proba(frame), atol=2e-5)
    assert ("(95%)" in text) == (kind == "logreg")
    assert ("ci_low" in model.explain()) == (kind == "logreg")


def test_the_lasso_s_model_is_the_engine_s_fit_to_all_rows(tmp_path):
    frame = ward()
    model = saved(frame, "lasso", tmp_path)
    residuals = frame["y"] - model.predict_proba(frame)[:, 1]
    rows = filled(frame)
    inputs = pd.get_dummies(rows["stage"]).join(rows[["year", "cells", "trace"]].apply(lambda x: x / x.std(ddof=0)))
    # The lasso's optimality conditions: no gradient exceeds the penalty, and that of a kept input equals it.
    gradients = (residuals @ inputs.astype(float) / len(rows)).abs()
    penalty = model.explanation["penalty"]
    assert gradients.max() < penalty * 1.01
    assert list(gradients[["year", "cells", "III"]]) == pytest.approx([penalty] * 3, rel=0.01)
    assert all(term["odds_ratio_ci95"] is None for term in model.explanation["terms"])


def with_six_events_at(frame, level):
    return frame.assign(stage=frame["stage"].mask(frame["y"].cumsum().le(6) & frame["y"].eq(1), level))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(leak=frame["y"] + frame.index / 1e3), 'separated by "leak", so'),
        (lambda frame: with_six_events_at(frame, "IV"), 'by "stage" = "IV", so'),
        (lambda frame: with_six_events_at(frame, "A reference"), 'by "stage"'),
        (lambda frame: frame.assign(y=(frame["year"] - 2010 + 3e3 * frame["trace"] > 0) * 1), 'by "year", "trace", so'),
        (lambda frame: frame.assign(both=frame["year"] + frame["cells"] / 1e5), '"year", "cells", "both": each'),
        (lambda frame: frame.assign(late=frame["stage"].eq("III") * 1), '"late", "stage": each'),
        (lambda frame: frame.assign(y=(frame.index < 5) * 1), '6 terms.*too few events.*"stage"'),
    ],
)
def test_a_fit_that_does_not_exist_is_refused_with_its_columns(change, message, tmp_path):
    frame = change(filled(ward()))
    with pytest.raises(InputError, match=f"{message}.*lasso"):
        fit(frame, "y", model="logreg", ignore="who", trust=list(frame.filter(["leak"])), out=tmp_path / "m")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning) as warned:
        model = saved(frame, "logreg", tmp_path)
    assert model.explanation["penalty"] > 0
    assert warned[0].message.notes[0].code == "lasso-instead"
    assert re.search(message, str(warned[0].message))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda frame: frame[:60], "few-events-per-term"),
        (lambda frame: frame.assign(age=frame["year"].round(1)), "nearly-collinear"),
    ],
)
def test_a_shaky_fit_says_so_and_its_file_remembers(change, code, tmp_path):
    with pytest.warns(UserWarning) as warned:
        model = saved(change(filled(ward())), "logreg", tmp_path)
    [[note]] = [warning.message.notes for warning in warned]
    assert note.code == code
    assert model.explanation["notes"] == [note]
    assert note in " ".join(as_text(explanation_parts(model._explanation)).split())


def test_few_groups_give_odds_ratios_without_intervals():
    frame = ward().assign(who=np.arange(400) % 8)
    model = fit(frame, "y", model="logreg", group="who", progress=False)
    assert "few-clusters" in [note.code for note in model.estimate["notes"]]
    assert model.explanation["errors"] is None
    assert model.explain()["ci_low"].isna().all()


def test_a_steep_fit_is_no_separation(tmp_path):
    frame = filled(ward())
    steep = frame.assign(y=np.random.default_rng(0).random(400) < expit(6 * (frame["year"] - 2010)))
    assert 4 < saved(steep, "logreg", tmp_path).explanation["terms"][0]["coefficient"] < 15


def test_explain_prints_what_python_returns(run_command, tmp_path):
    frame = filled(ward())
    model = saved(frame, "logreg", tmp_path)
    found = json.loads(run_command("explain", tmp_path / "m", "--json").stdout)
    assert found == model.explanation
    assert found["kind"] == "linear"
    sums = found["intercept"]
    for term in found["terms"]:
        column = frame[term["feature"]]
        sums = sums + term["coefficient"] * (column if term["level"] is None else column == term["level"])
    np.testing.assert_allclose(expit(sums), model.predict_proba(frame)[:, 1], atol=1e-12)
    assert "if stage is III" in run_command("explain", tmp_path / "m").stdout
