import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from support.cohorts import OPTIONS, cohort

import biomedpy
from biomedpy import InputError

RELEASED = Path(__file__).parents[1] / "released" / "9a4c6f2"


def patients(rows, seed, intercept=-1.0, slope=1.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(3), columns=["a", "b"])
    return frame.assign(y=(random.random(rows) < expit(intercept + slope * (frame["a"] + frame["b"] / 2))).astype(int))


def elsewhere(rows, seed):
    return patients(rows, seed, intercept=0.2, slope=0.55)


def risks(model, frame):
    return model.predict_proba(frame)[:, 1]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    path = tmp_path_factory.mktemp("update") / "parent.model"
    biomedpy.fit(patients(400, 0), "y", model="logreg", sensitivity=0.9, out=path, progress=False)
    return path


@pytest.fixture(scope="module")
def local(parent):
    return biomedpy.update(parent, elsewhere(1500, 1), "y", method="slope", out=parent.with_name("local.model"))


def test_the_update_is_a_logistic_regression_on_the_old_log_odds(parent, local):
    frame = elsewhere(1500, 1)
    old = logit(risks(biomedpy.load_model(parent), frame))
    expected = sm.Logit(frame["y"], sm.add_constant(old)).fit(disp=False)
    record = local.estimate["parent"]
    assert_allclose([record["intercept"], record["slope"]], expected.params, atol=1e-6)
    assert_allclose(risks(local, frame), expected.predict(), atol=1e-6)


def test_new_rows_of_that_hospital_are_calibrated(parent, local):
    models = {"old": parent, "new": parent.with_name("local.model")}
    found = biomedpy.validate(elsewhere(4000, 2), "y", model=models).summary["models"]
    assert found["old"]["observed_expected"] > 1.5
    assert found["new"]["observed_expected"] == pytest.approx(1, abs=0.07)
    assert found["new"]["calibration_slope"] == pytest.approx(1, abs=0.2)
    assert found["new"]["sensitivity"] == pytest.approx(0.9, abs=0.04)


def test_the_saved_model_names_its_parent_and_gives_the_new_equation(parent, local):
    saved = biomedpy.load_model(parent.with_name("local.model"))
    equation = saved.explanation
    assert equation["parent"]["name"] == "parent.model"
    assert equation["parent"]["sha256"] == hashlib.sha256(parent.read_bytes()).hexdigest()
    frame = elsewhere(50, 3)
    total = equation["intercept"] + sum(term["coefficient"] * frame[term["feature"]] for term in equation["terms"])
    assert_allclose(expit(total), risks(saved, frame), atol=1e-9)


def test_the_estimate_does_not_rest_on_the_rows_that_fitted_it(parent):
    """Their own slope is exactly 1, and their own Brier score lower than on other rows."""
    optimisms = []
    for seed in range(6):
        frame = patients(80, 10 + seed)
        updated = biomedpy.update(parent, frame, "y", method="slope")
        optimisms.append(updated.estimate["brier"] - np.mean((risks(updated, frame) - frame["y"]) ** 2))
        assert updated.estimate["calibration_slope"] < 0.999
    assert min(optimisms) > 0


@pytest.mark.parametrize("frame", [patients(400, 0), elsewhere(1500, 1)], ids=["training", "update"])
def test_rows_that_made_the_model_neither_validate_nor_update_it(parent, local, frame):
    with pytest.raises(InputError, match="trained"):
        biomedpy.validate(frame, "y", model=parent.with_name("local.model"))
    with pytest.raises(InputError, match="not seen"):
        biomedpy.update(local, frame, "y")


def test_an_intercept_alone_says_when_the_slope_is_still_off(parent):
    updated = biomedpy.update(parent, elsewhere(1500, 1), "y")
    assert updated.estimate["parent"]["slope"] == 1
    assert "slope-still-off" in [note.code for note in updated.estimate["notes"]]


def test_cases_and_controls_are_weighted_to_the_prevalence(parent):
    population = patients(8000, 4, intercept=-3.0)
    sample = pd.concat([population[population["y"] == 1], population[population["y"] == 0].head(600)])
    updated = biomedpy.update(parent, sample, "y", prevalence=population["y"].mean())
    assert risks(updated, population).mean() == pytest.approx(population["y"].mean(), rel=0.12)


@pytest.mark.parametrize("model", ["logreg", "networks"])
def test_several_classes_get_the_new_shares(model):
    def frame(rows, seed, intercepts):
        random = np.random.default_rng(seed)
        inputs = random.normal(size=(rows, 3)).round(3)
        labels = np.array(["p", "q", "r"])[random.gumbel(inputs + intercepts).argmax(axis=1)]
        return pd.DataFrame(inputs, columns=["a", "b", "c"]).assign(y=labels)

    old = biomedpy.fit(frame(200, 0, [0, 0, 0]), "y", model=model, progress=False)
    new = frame(1000, 1, [0, 1.5, -1])
    updated = biomedpy.update(old, new, "y", method="slope")
    probabilities = updated.predict_proba(new)
    assert_allclose(probabilities.mean(axis=0), new["y"].value_counts(normalize=True).sort_index(), atol=0.02)
    if model == "logreg":
        equation = updated.explanation
        sums = pd.DataFrame({"p": 0.0} | equation["intercept"], index=new.index)
        for term in equation["terms"]:
            sums[term["class"]] += term["coefficient"] * new[term["feature"]]
        assert_allclose(softmax(sums, axis=1), probabilities, atol=1e-6)


@pytest.mark.parametrize("model", ["cox", "networks"])
def test_a_model_of_a_time_is_calibrated_at_its_horizon(model):
    def sicker(seed):
        frame = cohort(2500, seed)
        return frame.assign(marker=frame["marker"] - 0.7)

    old = biomedpy.fit(cohort(300), model=model, progress=False, **OPTIONS)
    updated = biomedpy.update(old, sicker(1), "status", time="years", method="slope")
    assert updated.estimate["before_update"]["observed_expected"] > 1.3
    [found] = biomedpy.validate(sicker(2), "status", time="years", model=updated).summary["models"].values()
    assert found["observed_expected"] == pytest.approx(1, abs=0.1)
    if model == "cox":
        equation = updated.explanation
        total = sum(term["coefficient"] * sicker(2)[term["feature"]] for term in equation["terms"])
        assert_allclose(1 - (1 - equation["baseline_risk"]) ** np.exp(total), risks(updated, sicker(2)), atol=1e-6)


def test_an_earlier_releases_model_goes_on_calling_the_same_patients(tmp_path):
    model = shutil.copy(RELEASED / "models" / "best.model", tmp_path)
    frame = pd.read_csv(RELEASED / "table.csv").sample(frac=0.6, random_state=0)
    updated = biomedpy.update(model, frame, "ill", missing_in={"glucose": [999]}, out=tmp_path / "new.model")
    calls = [each.predict(frame, missing_in={"glucose": [999]}) for each in (biomedpy.load_model(model), updated)]
    assert calls[0].tolist() == calls[1].tolist()
    assert updated.threshold != biomedpy.load_model(model).threshold
    assert json.loads(json.dumps(updated.estimate))["parent"]["name"] == "best.model"


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (patients(300, 5, slope=-1.0), {}, "no update can mend"),
        (patients(300, 5, slope=-0.3), {"method": "slope"}, "no slope can mend"),
        (patients(60, 5, intercept=-3.3), {}, "takes 5"),
        (patients(300, 5), {"method": "both"}, "intercept or slope"),
        (patients(300, 5).assign(site=1), {"site": "site"}, "one model"),
    ],
)
def test_what_cannot_be_updated_is_refused_and_nothing_is_written(parent, tmp_path, frame, options, words):
    with pytest.raises(InputError, match=words):
        biomedpy.update(parent, frame, "y", out=tmp_path / "new.model", **options)
    assert list(tmp_path.iterdir()) == []


def test_the_parent_is_never_replaced(parent):
    with pytest.raises(InputError, match="input"):
        biomedpy.update(parent, elsewhere(300, 6), "y", out=parent, force=True)


def test_an_update_says_when_none_was_shown_to_be_needed(parent, local):
    assert "needed an update" in biomedpy.update(parent, patients(300, 5), "y").text.replace("\n", " ")
    assert "needed an update" not in local.text.replace("\n", " ")
