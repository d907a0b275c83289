"""lasso and enet: logistic regression with a penalty that drops inputs, as in Friedman, Hastie and Tibshirani (2010).

scikit-learn has two solvers for it. liblinear penalises the intercept and shares one random stream among threads, and
saga needs thousands of passes on wide or unscaled tables.
"""

from collections.abc import Iterator

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import POSITIVE, Setting, real
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput, Traits
from biomedpy.engines.libraries import one_thread, trained_as
from biomedpy.engines.logistic import chances_from, log_losses, starting_logits, targets_of
from biomedpy.kernels.compiling import Kernel
from biomedpy.predictors.linear import Linear
from biomedpy.recipe import Recipe
from biomedpy.resampling.sampling import stratified_order

_FOLDS = 5
_STEP = 0.75  # from one penalty of the path to the next
_MOST_STEPS = 40
_PATIENCE = 4  # steps without a better held-out loss
_ROUGH, _EXACT = 1e-5, 1e-13  # the gain in mean loss at which a fit stops: on the way, and at the end
_MOST_ROUNDS = 500


@Kernel
def descend_coordinates(
    curvature: Floats, slopes: Floats, coefficients: Floats, l1: float, l2: float, tolerance: float
) -> None:
    """Minimises a penalised quadratic in place, keeping its slopes current."""
    for _ in range(1000):
        largest = 0.0
        for at in range(len(slopes)):
            own, old = curvature[at, at], coefficients[at]
            pull = own * old - slopes[at]
            new = 0.0 if abs(pull) <= l1 else (pull - l1 if pull > 0 else pull + l1) / (own + l2 + 1e-300)
            if new != old:
                coefficients[at] = new
                for other in range(len(slopes)):
                    slopes[other] += curvature[at, other] * (new - old)
                largest = max(largest, own * (new - old) ** 2)
        if largest < tolerance:
            break


class _Fit:
    """Follows a falling penalty by proximal Newton steps. A row without weight is held out, and still gets logits."""

    def __init__(self, inputs: Floats, targets: Floats, weights: Floats, l1_ratio: float) -> None:
        self._inputs, self._targets, self._l1_ratio = inputs, targets, l1_ratio  # inputs are (input, row)
        self._weights = weights / weights.sum()
        self.intercepts = starting_logits(targets, weights)
        self.coefficients = np.zeros((len(self.intercepts), len(inputs)))
        self.logits = np.tile(self.intercepts, (len(targets), 1))

    def emptying_penalty(self) -> float:
        """The least that keeps every coefficient at 0. Ask before any step."""
        misses = (chances_from(self.logits) - self._targets) * self._weights[:, None]
        return max(float(np.abs(self._inputs @ misses).max()), 1e-12) * (1 + 1e-9) / self._l1_ratio

    def settle(self, penalty: float, tolerance: float) -> bool:
        l1, l2 = penalty * self._l1_ratio, penalty * (1 - self._l1_ratio)
        columns = range(len(self.intercepts))
        return any(
            max([self._step(column, l1, l2, tolerance) for column in columns]) < tolerance for _ in range(_MOST_ROUNDS)
        )

    def _step(self, column: int, l1: float, l2: float, tolerance: float) -> float:
        """Moves one class's coefficients, and gives the loss that it gained."""
        chances, coefficients = chances_from(self.logits)[:, column], self.coefficients[column]
        misses = (chances - self._targets[:, column]) * self._weights
        bends = np.maximum(chances * (1 - chances), 1e-5) * self._weights
        slopes = self._inputs @ misses
        used, wanting = np.flatnonzero(coefficients), np.flatnonzero((coefficients == 0) & (np.abs(slopes) > l1))
        moving = np.append(used, wanting[np.argsort(-np.abs(slopes[wanting]), kind="stable")[: 50 + len(used)]])
        rows = self._inputs[moving]
        center = rows @ bends / bends.sum()  # centring takes the intercept out of the quadratic
        rows -= center[:, None]
        old, new, bent = coefficients[moving], coefficients[moving], rows * np.sqrt(bends)
        descend_coordinates(bent @ bent.T, rows @ misses, new, l1, l2, tolerance / 100)
        shift = -misses.sum() / bends.sum()
        change, before = (new - old) @ rows + shift, self.logits[:, column].copy()

        def loss(share: float) -> float:
            self.logits[:, column] = before + share * change
            coefficients[moving] = now = new if share == 1 else old + share * (new - old)
            return self._weights @ log_losses(self.logits, self._targets) + l1 * np.abs(now).sum() + l2 * now @ now / 2

        start, share = loss(0), 1.0
        while (gain := start - loss(share)) < 0 and share > 1e-3:
            share /= 2
        self.intercepts[column] += share * (shift - (new - old) @ center)
        return gain


def _inner_folds(train: Sample, seed: int) -> Iterator[np.ndarray]:
    """The rows that each holds out, with patients whole. One that would leave training without a class is skipped."""
    folds = stratified_order(train.labels, train.groups, np.random.default_rng(seed)).places % _FOLDS
    for fold in np.unique(folds):
        if len(np.unique(train.labels[folds != fold])) == train.classes:
            yield folds == fold


def _chosen_penalty(given: TrainingInput, inputs: Floats, path: Floats, l1_ratio: float) -> float:
    """The one with the least held-out log loss."""
    targets, weights = targets_of(given.train), given.train.row_weights
    fits = [(held, _Fit(inputs, targets, weights * ~held, l1_ratio)) for held in _inner_folds(given.train, given.seed)]
    if not fits:
        return float(path[_PATIENCE])
    best, least = 0, np.inf
    for step, penalty in enumerate(path):
        for _, fit in fits:
            fit.settle(penalty, _ROUGH)
        loss = sum(weights[held] @ log_losses(fit.logits[held], targets[held]) for held, fit in fits)
        if loss < least * (1 - 1e-5):
            best, least = step, loss
        if step - best >= _PATIENCE or given.halt[0]:
            break
    return float(path[best])


@one_thread()
def _train(given: TrainingInput) -> Trained:
    train, l1_ratio, penalty = given.train, given.recipe.settings.get("l1_ratio", 1.0), given.recipe["penalty"]
    inputs = np.array(train.inputs.T, np.float64, order="C")
    inputs -= (center := inputs.mean(axis=1))[:, None]
    fit = _Fit(inputs, targets_of(train), train.row_weights, l1_ratio)
    path = fit.emptying_penalty() * _STEP ** np.arange(_MOST_STEPS)
    penalty = penalty or _chosen_penalty(given, inputs, path, l1_ratio)
    for larger in path[path > penalty]:
        fit.settle(larger, _ROUGH)
    converged = fit.settle(penalty, _EXACT)
    return trained_as(
        Linear(fit.coefficients.T, fit.intercepts - fit.coefficients @ center),
        resolved={"penalty": float(f"{penalty:.4g}")},
        used_inputs=np.flatnonzero(fit.coefficients.any(axis=0)),
        warning="" if converged else "the fit had not converged when it stopped. Raise penalty.",
    )


def _seconds(recipe: Recipe, shape: Shape) -> float:
    steps = 50 * (shape.classes - 1) * (1 if recipe["penalty"] else _FOLDS)
    return steps * (2e-4 + shape.rows * (1e-7 + 1e-9 * shape.inputs + 1e-10 * min(shape.inputs, shape.rows) ** 2))


_PENALTY = Setting(None, POSITIVE, "against the mean log loss: glmnet's lambda. By default inner folds choose it")
_TRAITS = Traits("linear", log_loss=True)

LASSO = Engine(
    "Logistic regression with the lasso",
    {"penalty": _PENALTY},
    _train,
    _seconds,
    lambda recipe: _TRAITS,
    holds_gil=True,
)
ENET = Engine(
    "Logistic regression with the elastic net",
    {"penalty": _PENALTY, "l1_ratio": Setting(0.5, real(ge=0.05, le=1), "the lasso's share of the penalty")},
    _train,
    _seconds,
    lambda recipe: _TRAITS,
    holds_gil=True,
)
