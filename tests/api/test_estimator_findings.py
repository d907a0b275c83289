"""The estimators act as the commands do, warn once for what those refuse, and score every row."""

import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from support.findings import announced

from biomedpy import DataWarning, EnsembleClassifier, InputError, NetworkClassifier, fit, load_model

pytestmark = pytest.mark.filterwarnings("error::biomedpy.DataWarning")


def network(**settings):
    return NetworkClassifier("ffbp", hidden=(), epochs=30, random_state=0, **settings)


def cohort(rows=300, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "weight": random.normal(75, 12, rows).round(1),
            "height": random.normal(170, 9, rows).round(1),
            "sex": random.choice([0, 1], rows),
            "ward": random.choice(["east", "west"], rows),
        }
    )
    return X, (X["weight"] - 75 + 12 * random.logistic(size=rows) > 0).astype(int)


def with_unknown_codes(X):
    return X.assign(weight=X["weight"].mask(X.index % 12 == 0, 999), height=X["height"].mask(X.index % 11 == 0, -99))


def doubts(function, *arguments):
    """The notes of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*arguments)
    return [warning.message.notes for warning in caught if warning.category is DataWarning]


def test_an_ordinary_table_passes_in_silence(caplog):
    X, y = cohort()
    network().fit(X, y).predict(cohort(seed=1)[0])
    assert announced(caplog) == []


def test_all_doubts_come_in_one_warning_for_each_fit():
    X, y = cohort()
    estimator = network()
    for _ in range(2):
        [notes] = doubts(estimator.fit, with_unknown_codes(X), y)
        assert {note.column for note in notes} == {"weight", "height"}


def test_trust_takes_names_and_numbers():
    X, y = cohort()
    assert doubts(network(trust=["weight", 2]).fit, with_unknown_codes(X), y) == []
    with pytest.raises(InputError, match="Did you mean weight"):
        network(trust="wieght").fit(X, y)


def test_a_search_warns_once():
    X, y = cohort()
    search = GridSearchCV(network(), {"epochs": [2, 3]}, cv=3)
    warned = doubts(search.fit, with_unknown_codes(X), y)
    findings = [(note.code, note.column) for notes in warned for note in notes]
    assert len(findings) == len(set(findings)) >= 2


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_shifted_codes_are_scored_and_warned_of_once(form):
    X, y = cohort()
    X = X.drop(columns="ward")
    estimator = network().fit(form(X), y)
    shifted = form(X.assign(sex=X["sex"] + 1))
    assert len(doubts(estimator.predict, shifted)) == 1
    assert np.isfinite(estimator.predict_proba(shifted)).all()


def test_a_case_beyond_the_training_range_draws_no_warning():
    X, y = cohort()
    assert doubts(network().fit(X, y).predict, X[:1].assign(weight=190)) == []


def test_an_equation_scores_an_unknown_level_and_an_empty_row():
    X, y = cohort()
    estimator = EnsembleClassifier(model="logreg").fit(X, y)
    new = X[:3].astype(object)
    new.loc[0, "ward"] = "north"
    new.loc[1] = None
    [notes] = doubts(estimator.predict, new)
    assert [note.code for note in notes] == ["unscorable-rows"]
    assert np.isfinite(estimator.predict_proba(new)).all()


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_an_identifier_is_taken_but_not_used(form, caplog, tmp_path):
    X, y = cohort()
    with_names = X.copy()
    with_names.insert(0, "who", [f"Patient Q{row}x" for row in range(len(X))])
    estimator = network().fit(form(with_names), y)
    expected = network().fit(form(X), y).predict_proba(form(X))
    assert estimator.n_features_in_ == 5
    assert len(announced(caplog)) == 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(form(with_names)), expected)

    estimator.save(tmp_path / "m")
    saved = load_model(tmp_path / "m")
    assert saved.explanation["actions"] == announced(caplog)
    np.testing.assert_array_equal(saved.predict_proba(form(with_names)), expected)


def test_a_saved_model_holds_no_rare_level_and_no_patient_s_value(tmp_path):
    X, y = cohort()
    X["weight"] += np.random.default_rng(0).random(len(X)) / 20
    X.loc[0, "ward"] = "quarantine"
    network(scale="rank").fit(X, y).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"quarantine" not in content
    assert not any(np.float64(value).tobytes() in content or repr(value).encode() in content for value in X["weight"])


def test_boxes_and_undetected_results_are_read_as_fit_reads_them():
    X, y = cohort()
    random = np.random.default_rng(1)
    X["cough"] = np.where(random.random(len(X)) < 0.2 + 0.3 * y, "cough", None)
    X["load"] = pd.Series(random.lognormal(6, 1, len(X)).round(), dtype=object).mask(X.index % 4 == 0, "Not detected")
    estimator = EnsembleClassifier(model="logreg").fit(X, y)
    model = fit(X.assign(y=y), "y", model="logreg", progress=False)
    assert [term["feature"] for term in model.explanation["terms"]] == list(X)
    ours, its = estimator.decision_function(X), np.log(np.divide(*model.predict_proba(X).T[::-1]))
    np.testing.assert_allclose(ours, its, atol=1e-9)


def test_codes_given_as_text_stay_categories(tmp_path):
    X, y = cohort()
    EnsembleClassifier(model="logreg").fit(X.assign(ward=(X.index % 3).astype(str)), y).save(tmp_path / "m")
    assert load_model(tmp_path / "m").explanation["references"] == {"ward": "0"}


def test_copies_are_grouped_for_its_own_folds_and_the_caller_is_told(small_recipe):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 20)).repeat(3, axis=0), np.arange(60).repeat(3) % 2
    found = EnsembleClassifier(random_state=0, n_jobs=1)
    [notes] = doubts(found.fit, X, y)
    assert [note.code for note in notes] == ["ungrouped-outer-folds"]
    frame = pd.DataFrame(X).add_prefix("x")
    grouped = fit(frame.assign(y=y), "y", duplicates="group", progress=False)
    np.testing.assert_allclose(found.predict_proba(X), grouped.predict_proba(frame), atol=1e-6)


def test_a_table_that_the_commands_cannot_read_still_trains():
    estimator = network()
    [notes] = doubts(estimator.fit, np.ones((20, 2)), [0, 1] * 10)
    assert [note.code for note in notes] == ["not-checked"]
    assert estimator.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.5, abs=0.05)
