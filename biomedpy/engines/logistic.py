"""logreg: scikit-learn's logistic regression, checked for convergence in units that suit every column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import NOT_NEGATIVE, Setting
from biomedpy.engines.base import Engine, Sample, Trained, TrainingError, TrainingInput, Traits
from biomedpy.engines.libraries import one_thread, trained_as
from biomedpy.predictors.linear import Linear

_STEEPEST = 1e-4  # slope of the mean loss that counts as flat, for a coefficient of a standardised input
_SEPARATED = "the inputs separate the classes, so the fit cannot converge and its risks are too extreme. Raise l2."


def targets_of(sample: Sample) -> Floats:
    """(row, column) 1 where the row is of the column's class."""
    return np.eye(sample.classes)[sample.labels][:, 1 if sample.classes == 2 else 0 :]


def chances_from(logits: Floats) -> Floats:
    from scipy.special import expit, softmax

    return expit(logits) if logits.shape[1] == 1 else softmax(logits, axis=1)


def starting_logits(targets: Floats, weights: Floats) -> Floats:
    """Those of the classes' shares."""
    shares = weights @ targets / weights.sum()
    return np.log(shares / (1 - shares) if len(shares) == 1 else shares)


def log_losses(logits: Floats, targets: Floats) -> Floats:
    """Each row's."""
    totals = np.logaddexp(0, logits[:, 0]) if logits.shape[1] == 1 else np.logaddexp.reduce(logits, axis=1)
    return totals - (logits * targets).sum(axis=1)


class _Conditioned:
    """The same penalised loss over centred and scaled inputs, where every slope is of one size."""

    def __init__(self, train: Sample, l2: float) -> None:
        self._targets, self._weights = targets_of(train), train.row_weights / train.row_weights.sum()
        self._inputs, penalty = train.inputs.astype(np.float64), l2 / train.row_weights.sum()
        self._center = self._inputs.mean(axis=0)
        self._inputs -= self._center
        self._spread = np.sqrt(np.einsum("ij,ij->j", self._inputs, self._inputs) / len(self._inputs) + 4 * penalty)
        self._spread[(self._spread == 0) | (np.ptp(train.inputs, axis=0) == 0)] = 1
        self._inputs /= self._spread
        self._penalties = (penalty / self._spread**2)[:, None]

    def _loss(self, flat: Floats) -> tuple[float, Floats]:
        coefficients, intercepts = np.split(flat.reshape(-1, self._targets.shape[1]), [-1])
        logits, pulls = self._inputs @ coefficients + intercepts, self._penalties * coefficients
        misses = (chances_from(logits) - self._targets) * self._weights[:, None]
        value = self._weights @ log_losses(logits, self._targets) + (pulls * coefficients).sum() / 2
        return value, np.append(self._inputs.T @ misses + pulls, misses.sum(axis=0))

    def is_solved_by(self, model: Linear) -> bool:
        at_center = model.intercepts + self._center @ model.coefficients
        slopes = self._loss(np.append(model.coefficients * self._spread[:, None], at_center))[1]
        return bool(np.abs(slopes).max() <= _STEEPEST)

    def is_separated_by(self, model: Linear) -> bool:
        logits = self._inputs @ (model.coefficients * self._spread[:, None]) + self._center @ model.coefficients
        return bool(log_losses(logits + model.intercepts, self._targets).max() < np.log(2))

    def solve(self) -> Linear:
        from scipy.optimize import minimize

        start = np.zeros((len(self._center) + 1, self._targets.shape[1]))
        options = {"maxiter": 10_000, "gtol": 1e-8, "ftol": 1e-15}
        found = minimize(self._loss, start.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(start.shape)
        coefficients = found[:-1] / self._spread[:, None]
        return Linear(coefficients, found[-1] - self._center @ coefficients)


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """scikit-learn's solvers steer by the warning filters, which all threads share. So this one runs alone."""
    with one_thread(alone=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn\.")
        yield


def _by_scikit_learn(train: Sample, l2: float) -> Linear:
    from sklearn.linear_model import LogisticRegression

    # Newton's method converges on unscaled inputs too, but costs the square of their number.
    is_narrow = train.inputs.shape[1] * train.classes <= 1000
    model = LogisticRegression(solver="newton-cholesky" if is_narrow else "lbfgs", max_iter=1000, tol=1e-6)
    has_alpha = "alpha" in model.get_params()  # from scikit-learn 1.10, which deprecates C
    model.set_params(**{"alpha": l2} if has_alpha else {"C": 1 / l2 if l2 else np.inf})
    is_easy = is_narrow and l2 >= 1e-3 and max(train.inputs.max(), -train.inputs.min()) <= 100
    with one_thread() if is_easy else suppress_warnings():
        weights = None if train.class_weights is None else train.row_weights
        model.fit(train.inputs.astype(np.float64), train.labels, sample_weight=weights)
    return Linear(model.coef_.T, model.intercept_)


def _logreg(given: TrainingInput) -> Trained:
    model = _by_scikit_learn(given.train, l2 := given.recipe["l2"])
    with one_thread():
        problem = _Conditioned(given.train, l2)
        if not problem.is_solved_by(model) and not problem.is_solved_by(model := problem.solve()):
            raise TrainingError("logistic regression did not converge. Raise l2, or leave out collinear columns.")
        is_separated = l2 == 0 and problem.is_separated_by(model)
    return trained_as(model, warning=_SEPARATED * is_separated)


LOGREG = Engine(
    "Logistic regression",
    {"l2": Setting(1.0, NOT_NEGATIVE, "the penalty on half the squared coefficients: scikit-learn's 1 / C")},
    _logreg,
    lambda recipe, shape: 0.005 + 1e-7 * shape.rows * shape.inputs * shape.classes,
    lambda recipe: Traits("linear", log_loss=True, baseline=True),
    holds_gil=True,
)
