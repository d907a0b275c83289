"""logreg, lasso and enet."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import LinAlgWarning
from scipy.special import expit
from sklearn import linear_model
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import oracles

from biomedpy.engines import logistic
from biomedpy.engines.base import Sample, TrainingError


def oracle(l2, **more):
    model = LogisticRegression(**more)
    if "alpha" in model.get_params():
        return model.set_params(alpha=l2)
    return model.set_params(C=1 / l2 if l2 else np.inf)


def with_levels(seed):
    """A 0/1 input for every level, which makes the unpenalised Hessian singular."""
    sample = oracles.draw_sample((60, 50), seed=seed)
    levels = np.eye(3, dtype=np.float32)[np.random.default_rng(seed).integers(3, size=110)]
    return replace(sample, inputs=np.hstack([sample.inputs, levels]))


@pytest.mark.parametrize("l2", [0.0, 1.0])
def test_logreg_keeps_scikit_learns_own_result_where_that_converged(l2):
    sample = with_levels(0)
    with warnings.catch_warnings(action="ignore"):
        model = oracle(l2, solver="newton-cholesky", max_iter=1000, tol=1e-6)
        expected = model.fit(sample.inputs.astype(float), sample.labels).decision_function(sample.inputs.astype(float))
    np.testing.assert_array_equal(oracles.fit("logreg", sample, l2=l2).score(sample)[0], expected.astype(np.float32))


def test_logreg_does_not_depend_on_the_trials_beside_it(recwarn):
    def scores(seed):
        sample = with_levels(seed)
        return oracles.fit("forest" if seed % 4 == 0 else "logreg", sample, l2=0.0, trees=5).score(sample)

    alone = list(map(scores, range(80)))
    interval = sys.getswitchinterval()
    filters = list(warnings.filters)
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(scores, range(80)))
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_array_equal(together, alone)
    assert not recwarn.list
    added_categories = [each[2] for each in warnings.filters if each not in filters]
    assert LinAlgWarning not in added_categories


@pytest.mark.parametrize("counts", [(100, 100), (70, 60, 50)])
@pytest.mark.parametrize(("offset", "unit", "l2"), [(2.5e8, 1e7, 1.0), (0, 1e12, 1.0), (0, 1e-9, 0.0), (1e9, 1e5, 0.0)])
def test_logreg_finds_its_optimum_in_any_unit(counts, offset, unit, l2, recwarn):
    sample = oracles.draw_sample(counts)
    changed = replace(sample, inputs=(sample.inputs * [1, unit, 1, 1] + [0, offset, 0, 0]).astype(np.float32))
    found = oracles.fit("logreg", changed, l2=l2).predictor.scores(changed.inputs.astype(float))
    assert not recwarn.list
    # A coefficient of so large a column feels no penalty, and already none at a thousandth of its size.
    tame = (changed.inputs.astype(float) - [0, offset, 0, 0]) / [1, unit / (1000 if l2 else 1), 1, 1]
    expected = oracle(l2, solver="newton-cholesky", tol=1e-10).fit(tame, sample.labels).predict_proba(tame)
    np.testing.assert_allclose(expit(found), expected[:, -found.shape[1] :], atol=1e-3)


def test_logreg_fails_in_our_words_if_nothing_converges(monkeypatch):
    monkeypatch.setattr(logistic, "_GRADIENT_TOLERANCE", 0)
    with pytest.raises(TrainingError, match="converge"):
        oracles.fit("logreg", with_levels(0))


def test_logreg_passes_alpha_where_scikit_learn_has_it(monkeypatch):
    if "alpha" in LogisticRegression().get_params():
        pytest.skip("every other test then does")

    class Newer:
        def __init__(self, **settings):
            self.model = LogisticRegression(**settings)

        def get_params(self):
            return {"alpha": 1.0}

        def set_params(self, alpha):
            self.model.set_params(C=1 / alpha)

        def __getattr__(self, name):
            return getattr(self.model, name)

    sample = with_levels(0)
    expected = oracles.fit("logreg", sample, l2=4.0).score(sample)
    monkeypatch.setattr(linear_model, "LogisticRegression", Newer)
    np.testing.assert_array_equal(oracles.fit("logreg", sample, l2=4.0).score(sample), expected)


@pytest.mark.parametrize("counts", [(90, 40), (50, 40, 30)])
@pytest.mark.parametrize(("engine", "share"), [("lasso", 1.0), ("enet", 0.4)])
def test_a_given_penalty_gives_scikit_learns_optimum(engine, share, counts):
    sample = oracles.draw_sample(counts, features=12, separation=0.5, class_weights=np.arange(1.0, len(counts) + 1))
    fit = oracles.fit(engine, sample, penalty=0.03, l1_ratio=share)
    weights = sample.row_weights
    model = oracle(0.03 * weights.sum(), l1_ratio=share, solver="saga", tol=1e-10, max_iter=10**5, random_state=0)
    model.fit(sample.inputs.astype(float), sample.labels, sample_weight=weights)
    np.testing.assert_allclose(fit.predictor.coefficients, model.coef_.T, atol=1e-5)
    assert list(fit.used_inputs) == list(np.flatnonzero(model.coef_.any(axis=0)))
    assert not fit.warning
    found = expit(fit.score(sample).T)
    np.testing.assert_allclose(found, model.predict_proba(sample.inputs)[:, -found.shape[1] :], atol=1e-5)


@pytest.mark.parametrize("engine", ["lasso", "enet"])
def test_the_chosen_penalty_finds_three_inputs_in_a_thousand(engine):
    labels = np.repeat(np.int32([0, 1]), 50)
    inputs = np.random.default_rng(0).normal(size=(2, 100, 1000))
    inputs[:, labels == 1, :3] += 1.5
    train, test = inputs
    fit = oracles.fit(engine, Sample(np.float32(train), labels, 2))
    assert {0, 1, 2} <= set(fit.used_inputs)
    assert len(fit.used_inputs) < 120
    assert 0.005 < fit.resolved["penalty"] < 0.4
    assert roc_auc_score(labels, fit.predictor.scores(test)[:, 0]) > 0.9


def test_a_patients_copies_cannot_argue_for_a_small_penalty():
    patients = np.repeat(np.arange(60, dtype=np.int32), 4)
    sample = Sample(np.random.default_rng(0).normal(size=(60, 80)).astype("f4")[patients], patients // 30, 2)
    by_row, by_patient = (oracles.fit("lasso", each) for each in (sample, replace(sample, groups=patients)))
    assert len(by_row.used_inputs) > 30
    assert by_patient.resolved["penalty"] > 20 * by_row.resolved["penalty"]


@pytest.mark.parametrize("counts", [(1, 1), (30, 1), (2, 2, 1)])
def test_the_lasso_trains_on_classes_too_small_to_fold(counts):
    sample = oracles.draw_sample(counts, separation=4)
    scores = oracles.fit("lasso", sample).score(sample)
    assert np.isfinite(scores).all()
    assert scores[-1].argmax() >= counts[0]
