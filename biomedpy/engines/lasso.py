"""lasso and enet: logistic regression with a penalty that drops inputs, and its choice by cross-validation."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import POSITIVE, Setting, real
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput, Traits
from biomedpy.engines.elastic_net import ElasticNet
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.log_loss import log_losses, targets_of
from biomedpy.engines.scores import scoring_by
from biomedpy.predictors.linear import Linear
from biomedpy.recipe import Recipe
from biomedpy.resampling.sampling import stratified_order

_FOLDS = 5
_PATH_LENGTH = 40
_PATH_RATIO = 0.75  # from one penalty of the path to the next
_PATIENCE = 4  # steps of the path without a better held-out loss
_LEAST_IMPROVEMENT = 1e-5  # relative, for a held-out loss to count as better

# The fall in the mean loss at which a fit stops.
_PATH_TOLERANCE = 1e-5
_FINAL_TOLERANCE = 1e-13


def _inner_folds(train: Sample, seed: int) -> Iterator[NDArray[np.bool_]]:
    """The rows that each holds out, with patients whole. One that would leave training without a class is skipped."""
    folds = stratified_order(train.labels, train.groups, np.random.default_rng(seed)).places % _FOLDS
    for fold in np.unique(folds):
        is_held_out = folds == fold
        if len(np.unique(train.labels[~is_held_out])) == train.classes:
            yield is_held_out


def _cross_validated_penalty(given: TrainingInput, inputs: Floats, path: Floats, l1_ratio: float) -> float:
    """The one with the least held-out log loss: glmnet's lambda.min."""
    targets = targets_of(given.train)
    row_weights = given.train.row_weights
    folds = list(_inner_folds(given.train, given.seed))
    if not folds:
        return float(path[_PATIENCE])
    models = [ElasticNet(inputs, targets, row_weights * ~is_held_out, l1_ratio) for is_held_out in folds]

    best_step = 0
    best_loss = np.inf
    for step, penalty in enumerate(path):
        loss = 0.0
        for is_held_out, model in zip(folds, models, strict=True):
            model.fit(penalty, _PATH_TOLERANCE)
            loss += float(row_weights[is_held_out] @ log_losses(model.logits[is_held_out], targets[is_held_out]))
        if loss < best_loss * (1 - _LEAST_IMPROVEMENT):
            best_step = step
            best_loss = loss
        if step - best_step >= _PATIENCE or given.is_halted:
            break
    return float(path[best_step])


@one_thread()
def _train(given: TrainingInput) -> Trained:
    train = given.train
    l1_ratio = given.recipe.settings.get("l1_ratio", 1.0)
    inputs = np.array(train.inputs.T, np.float64, order="C")  # (input, row)
    center = inputs.mean(axis=1)
    inputs -= center[:, None]

    model = ElasticNet(inputs, targets_of(train), train.row_weights, l1_ratio)
    path = model.max_penalty() * _PATH_RATIO ** np.arange(_PATH_LENGTH)
    penalty = given.recipe["penalty"]
    if penalty is None:
        penalty = _cross_validated_penalty(given, inputs, path, l1_ratio)
    for larger_penalty in path[path > penalty]:
        model.fit(larger_penalty, _PATH_TOLERANCE)
    converged = model.fit(penalty, _FINAL_TOLERANCE)

    predictor = Linear(model.coefficients.T, model.intercepts - model.coefficients @ center)
    return Trained(
        scoring_by(predictor),
        log_odds_per_score=1.0,
        predictor=predictor,
        resolved={"penalty": float(f"{penalty:.4g}")},
        used_inputs=predictor.used_inputs,
        warning="" if converged else "the fit had not converged when it stopped. Raise penalty.",
    )


def _seconds(recipe: Recipe, shape: Shape) -> float:
    fits = 1 if recipe["penalty"] else _FOLDS
    newton_steps = 50 * (shape.classes - 1) * fits
    active_inputs = min(shape.inputs, shape.rows)
    return newton_steps * (2e-4 + shape.rows * (1e-7 + 1e-9 * shape.inputs + 1e-10 * active_inputs**2))


def _traits(recipe: Recipe) -> Traits:
    return Traits(predictor="linear", log_loss=True)


_PENALTY = Setting(None, POSITIVE, "against the mean log loss: glmnet's lambda. By default inner folds choose it")

LASSO = Engine(
    "Logistic regression with the lasso",
    {"penalty": _PENALTY},
    train=_train,
    seconds=_seconds,
    traits=_traits,
    holds_gil=True,
)
ENET = Engine(
    "Logistic regression with the elastic net",
    {"penalty": _PENALTY, "l1_ratio": Setting(0.5, real(ge=0.05, le=1), "the lasso's share of the penalty")},
    train=_train,
    seconds=_seconds,
    traits=_traits,
    holds_gil=True,
)
