"""Any scikit-learn-compatible classifier. Its code runs in processes of our own, and is never stored."""

import pickle
import platform
import random
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingError, TrainingInput
from biomedpy.engines.libraries import as_scores
from biomedpy.engines.user_modules import Sources, importable, version_of
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.network import class_scores
from biomedpy.recipe import Recipe

KEY, PREFIX = "estimator", "param_"  # of its import path, and of its parameters, among the settings
_THREADS = ("n_jobs", "nthread", "num_threads", "thread_count")
_CERTAIN = 16.0  # log-odds
_for_good = ExitStack()


@dataclass(frozen=True)
class EstimatorSpec:
    """What a worker needs to make the estimator. Unpickling this imports none of it."""

    pickled: bytes  # the class or an unfitted instance, and the parameters' values that are no JSON, by their texts
    sources: tuple[tuple[str, tuple[str, bytes]], ...]
    versions: tuple[tuple[str, str], ...]


def parameters_of(settings: Mapping[str, Any], objects: Mapping[tuple[str, str], Any]) -> dict[str, Any]:
    named = {name.removeprefix(PREFIX): value for name, value in settings.items() if name.startswith(PREFIX)}
    return {name: objects.get((name, value), value) for name, value in named.items()}


def construct(prototype: Any, parameters: Mapping[str, Any]) -> Any:
    from sklearn.base import clone

    later = {name: clone(value, safe=False) for name, value in parameters.items()}
    if isinstance(prototype, type):
        model = prototype(**{name: later.pop(name) for name in parameters if "__" not in name})
    else:
        model = clone(prototype, safe=False)
    if later:
        model.set_params(**later)
    return model


@cache
def _unpacked(spec: EstimatorSpec) -> Any:
    for package, expected in spec.versions:
        try:
            found = f"{package} {version_of(package)}"
        except Exception as error:
            found = f"no usable {package} ({error})"
        if found != f"{package} {expected}":
            raise TrainingError(
                f"the worker on {platform.node()} has {found}, but the exploration was planned with {package} "
                f"{expected}. Install that on every worker."
            )
    sources: Sources = dict(spec.sources)
    _for_good.enter_context(importable(sources))
    return pickle.loads(spec.pickled)


def _train(given: TrainingInput) -> Trained:
    prototype, objects = _unpacked(given.recipe.code)
    model, seed = construct(prototype, parameters_of(given.recipe.settings, objects)), given.seed % 2**31
    for name, value in model.get_params().items() if hasattr(model, "get_params") else ():
        if (last := name.rpartition("__")[2]) == "random_state" and value is None:
            model.set_params(**{name: seed})
        elif last in _THREADS and value not in (None, 1):  # trials already fill the cores
            model.set_params(**{name: 1})
    random.seed(seed)
    np.random.seed(seed)
    inputs, order = _inputs(given.train)
    weights = {} if given.train.class_weights is None else {"sample_weight": given.train.row_weights[order]}
    with warnings.catch_warnings(record=True) as caught:  # safe, as this process trains one trial at a time
        warnings.simplefilter("always", UserWarning)
        try:
            model.fit(inputs[order], given.train.labels[order].astype(np.intp), **weights)
        except SystemExit as error:
            raise TrainingError(f"the estimator called exit({error.code!r}).") from None
    score, has_probabilities = _scorer(model, inputs[:: 1 + len(inputs) // 50], given.train.classes)
    coefficients = getattr(model, "coef_", None)
    is_linear = isinstance(coefficients, np.ndarray) and coefficients.shape[-1:] == inputs.shape[1:]
    return Trained(
        score,
        1.0 if has_probabilities else None,
        warning=_worded(caught),
        used_inputs=np.flatnonzero(np.atleast_2d(np.asarray(coefficients)).any(axis=0)) if is_linear else None,
    )


def _inputs(sample: Sample) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    assert sample.unrounded
    return sample.unrounded()


def _worded(caught: list[warnings.WarningMessage]) -> str:
    if any("Convergence" in each.category.__name__ for each in caught):
        return "the estimator did not converge. Raise its limit of iterations, or its penalty."
    texts = (f"the estimator warned: {' '.join(str(each.message).split())[:300]}" for each in caught)
    return next(texts, "")


def _scorer(model: Any, examples: NDArray[np.float64], classes: int) -> tuple[Any, bool]:
    """Probabilities round to 0 and 1, which makes ties, so they come from the decision function where that is alike."""

    def by_probability(inputs: NDArray[np.float64]) -> Scores:
        chances = _checked(model.predict_proba(inputs), "predict_proba", (len(inputs), classes))
        if chances.min() < 0 or chances.max() > 1 + 1e-6:
            raise TrainingError("the estimator's predict_proba gave values outside 0 to 1.")
        odds = np.log(np.maximum(chances, 1e-300)) - np.log(np.maximum(1 - chances, 1e-300))
        beyond = np.maximum(np.abs(odds) - _CERTAIN, 0)  # pulled in, or a forest's 0 would swamp any calibration
        return as_scores(odds - np.sign(odds) * (beyond - np.log1p(beyond)))

    def by_decision(inputs: NDArray[np.float64], softmax: bool = False) -> Scores:
        shape = (len(inputs), classes if classes > 2 else 1)
        outputs = _checked(np.reshape(model.decision_function(inputs), (len(inputs), -1)), "decision_function", shape)
        return class_scores(outputs.T, softmax).astype(np.float32)

    if not hasattr(model, "predict_proba"):
        return lambda sample: by_decision(_inputs(sample)[0]), False
    try:
        ours, theirs = (np.tanh(each / 2) for each in (by_decision(examples, True), by_probability(examples)))
        if np.allclose(ours, theirs, rtol=0, atol=1e-5):
            return lambda sample: by_decision(_inputs(sample)[0], True), True
    except (AttributeError, TrainingError):
        pass
    return lambda sample: by_probability(_inputs(sample)[0]), True


def _checked(values: Any, method: str, shape: tuple[int, int]) -> NDArray[np.float64]:
    values = np.asarray(values, np.float64)
    if values.shape != shape:
        raise TrainingError(f"the estimator's {method} must give {shape[1]} columns, and a line for each row.")
    if not np.isfinite(values).all():
        raise TrainingError(f"the estimator's {method} gave NaN or infinity.")
    return values


def _seconds(recipe: Recipe, shape: Shape) -> float:
    """A guess, until the first trials have been timed."""
    return 0.05 + 2e-6 * shape.rows * shape.inputs


ESTIMATOR = Engine(
    "Any scikit-learn-compatible classifier: give `estimator`, its import path, and `params`", {}, _train, _seconds
)
