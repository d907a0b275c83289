"""logreg: scikit-learn's logistic regression, checked for convergence in units that suit every column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import NOT_NEGATIVE, Setting
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingError, TrainingInput, Traits
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.log_loss import log_losses, probabilities_from, targets_of
from biomedpy.engines.scores import scoring_by
from biomedpy.predictors.linear import Linear
from biomedpy.recipe import Recipe

_GRADIENT_TOLERANCE = 1e-4  # of the mean loss, for a coefficient of a standardised input
_MAX_VARIANCE = 0.25  # of a label, p (1 - p)
_MOST_NEWTON_COEFFICIENTS = 1000  # Newton's method converges on unscaled inputs too, but costs their number squared

# Within these, scikit-learn's Newton solver has nothing to warn of.
_LEAST_SAFE_L2 = 1e-3
_LARGEST_SAFE_INPUT = 100

_SEPARATED = "the inputs separate the classes, so the fit cannot converge and its risks are too extreme. Raise l2."


class _StandardisedProblem:
    """The same penalised loss over centred and scaled inputs, where all of the gradient is of one size."""

    def __init__(self, train: Sample, l2: float) -> None:
        total_weight = train.row_weights.sum()
        penalty = l2 / total_weight
        self._targets = targets_of(train)  # (row, column)
        self._weights = train.row_weights / total_weight

        inputs = train.inputs.astype(np.float64)  # (row, input)
        self._center = inputs.mean(axis=0)
        inputs -= self._center
        variances = np.einsum("ij,ij->j", inputs, inputs) / len(inputs)
        self._scale = np.sqrt(variances + penalty / _MAX_VARIANCE)  # the penalty adds to the Hessian's diagonal too
        is_constant = np.ptp(train.inputs, axis=0) == 0
        self._scale[is_constant | (self._scale == 0)] = 1
        inputs /= self._scale
        self._inputs = inputs
        self._penalties = (penalty / self._scale**2)[:, None]  # (input, 1)

    def _loss_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        """The parameters are (input + 1, column), flattened, with the intercepts last."""
        coefficients, intercepts = np.split(parameters.reshape(-1, self._targets.shape[1]), [-1])
        logits = self._inputs @ coefficients + intercepts
        residuals = (probabilities_from(logits) - self._targets) * self._weights[:, None]
        penalty_gradient = self._penalties * coefficients
        loss = self._weights @ log_losses(logits, self._targets) + (penalty_gradient * coefficients).sum() / 2
        gradient = np.append(self._inputs.T @ residuals + penalty_gradient, residuals.sum(axis=0))
        return loss, gradient

    def is_solved_by(self, model: Linear) -> bool:
        coefficients = model.coefficients * self._scale[:, None]
        intercepts = model.intercepts + self._center @ model.coefficients
        _, gradient = self._loss_and_gradient(np.append(coefficients, intercepts))
        return bool(np.abs(gradient).max() <= _GRADIENT_TOLERANCE)

    def is_separated_by(self, model: Linear) -> bool:
        """Whether it gives every row's own class a probability above ½."""
        coefficients = model.coefficients * self._scale[:, None]
        logits = self._inputs @ coefficients + self._center @ model.coefficients + model.intercepts
        return bool(log_losses(logits, self._targets).max() < np.log(2))

    def solve(self) -> Linear:
        """In the inputs' own units."""
        from scipy.optimize import minimize

        shape = (len(self._center) + 1, self._targets.shape[1])
        options = {"maxiter": 10_000, "gtol": 1e-8, "ftol": 1e-15}
        result = minimize(
            self._loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        parameters = result.x.reshape(shape)
        coefficients = parameters[:-1] / self._scale[:, None]
        intercepts = parameters[-1] - self._center @ coefficients
        return Linear(coefficients, intercepts)


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    """scikit-learn's solvers steer by the warning filters, which all threads share. So this one runs alone."""
    with one_thread(alone=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"sklearn\.")
        yield


def _fit_by_scikit_learn(train: Sample, l2: float) -> Linear:
    from sklearn.linear_model import LogisticRegression

    is_narrow = train.inputs.shape[1] * train.classes <= _MOST_NEWTON_COEFFICIENTS
    model = LogisticRegression(solver="newton-cholesky" if is_narrow else "lbfgs", max_iter=1000, tol=1e-6)
    if "alpha" in model.get_params():  # from scikit-learn 1.10, which deprecates C
        model.set_params(alpha=l2)
    else:
        model.set_params(C=1 / l2 if l2 else np.inf)

    largest_input = max(train.inputs.max(), -train.inputs.min())
    is_safe = is_narrow and l2 >= _LEAST_SAFE_L2 and largest_input <= _LARGEST_SAFE_INPUT
    with one_thread() if is_safe else _suppress_warnings():
        model.fit(train.inputs.astype(np.float64), train.labels, sample_weight=train.sample_weight)
    return Linear(model.coef_.T, model.intercept_)


def _train(given: TrainingInput) -> Trained:
    l2 = given.recipe["l2"]
    model = _fit_by_scikit_learn(given.train, l2)
    with one_thread():
        problem = _StandardisedProblem(given.train, l2)
        if not problem.is_solved_by(model):
            model = problem.solve()
            if not problem.is_solved_by(model):
                raise TrainingError("logistic regression did not converge. Raise l2, or leave out collinear columns.")
        is_separated = l2 == 0 and problem.is_separated_by(model)
    warning = _SEPARATED if is_separated else ""
    return Trained(scoring_by(model), log_odds_per_score=1.0, predictor=model, warning=warning)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    return 0.005 + 1e-7 * shape.rows * shape.inputs * shape.classes


LOGREG = Engine(
    "Logistic regression",
    {"l2": Setting(1.0, NOT_NEGATIVE, "the penalty on half the squared coefficients: scikit-learn's 1 / C")},
    train=_train,
    seconds=_seconds,
    traits=lambda recipe: Traits(predictor="linear", log_loss=True, baseline=True),
    holds_gil=True,
)
