import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from biomedpy.stats.newton import GaussianPrior, fit_logistic, information

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def study(seed, classes=2, rows=300):
    """A design with a constant and four correlated inputs, and labels that follow a multinomial model of it."""
    random = np.random.default_rng(seed)
    design = sm.add_constant(random.normal(size=(rows, 4)) + random.normal(size=(rows, 1)))
    utilities = design @ random.normal(scale=0.5, size=(5, classes)) + random.gumbel(size=(rows, classes))
    return design, utilities.argmax(axis=1)


def test_offsets_and_weights_agree_with_statsmodels():
    design, labels = study(0)
    offsets, weights = np.random.default_rng(1).random((2, len(labels)))
    expected = sm.GLM(labels, design, sm.families.Binomial(), offset=offsets, var_weights=weights).fit(tol=1e-12)
    fit = fit_logistic(design, labels, offsets=offsets, weights=weights)
    assert fit.converged
    assert fit.coefficients[:, 0] == pytest.approx(expected.params)
    assert fit.probabilities[:, 0] == pytest.approx(expected.fittedvalues)
    assert np.linalg.inv(information(design, fit.probabilities, weights)) == pytest.approx(expected.cov_params())


def test_several_classes_agree_with_statsmodels():
    design, labels = study(0, classes=4)
    expected = sm.MNLogit(labels, design).fit(disp=False)
    fit = fit_logistic(design, labels)
    assert fit.coefficients == pytest.approx(expected.params)
    assert np.linalg.inv(information(design, fit.probabilities)) == pytest.approx(expected.cov_params())


def test_a_prior_about_zero_is_a_ridge_penalty():
    design, labels = study(0)
    ridge = LogisticRegression(C=1 / 20, solver="newton-cholesky", tol=1e-12).fit(design[:, 1:], labels)
    fit = fit_logistic(design, labels, prior=GaussianPrior(np.zeros(5), np.diag([0.0, 20, 20, 20, 20])))
    assert fit.coefficients[:, 0] == pytest.approx(np.append(ridge.intercept_, ridge.coef_))


@pytest.mark.parametrize("seed", range(10))
def test_bounds_agree_with_a_general_optimiser(seed):
    design, labels = study(seed)
    mean, precision = np.full(5, 0.3), np.eye(5) + 0.5
    lower_bounds = np.array([-np.inf, 0, 0.1, 0.2, 1.5])

    def loss(coefficients):
        risks = expit(design @ coefficients)
        deviance = -np.log(np.where(labels, risks, 1 - risks)).sum()
        return deviance + (coefficients - mean) @ precision @ (coefficients - mean) / 2

    expected = minimize(loss, lower_bounds.clip(0), bounds=[(low, None) for low in lower_bounds], tol=1e-14).x
    fit = fit_logistic(design, labels, prior=GaussianPrior(mean, precision), lower_bounds=lower_bounds)
    assert np.isclose(expected, lower_bounds).any()
    assert fit.converged
    assert fit.coefficients[:, 0] == pytest.approx(expected, abs=1e-5)


def test_a_sparse_design_gives_the_same_fit():
    design, labels = study(0, classes=3)
    expected = fit_logistic(design, labels).coefficients
    assert fit_logistic(sparse.csr_array(design), labels).coefficients == pytest.approx(expected)


def test_separated_classes_have_a_peak_only_with_a_prior():
    design, _ = study(0)
    labels = design[:, 2] > 0
    assert not fit_logistic(design, labels).converged
    assert fit_logistic(design, labels, prior=GaussianPrior(np.zeros(5), np.eye(5))).converged


def test_the_last_step_shows_the_coefficient_that_runs_away():
    design, labels = study(0)
    design[:, 3] = labels * (np.arange(len(labels)) < 20)  # a rare level, all of whose rows are events
    fit = fit_logistic(design, labels)
    assert not fit.converged
    assert np.flatnonzero(np.abs(fit.last_step) > 0.01).tolist() == [3]
