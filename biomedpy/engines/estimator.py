"""Any scikit-learn-compatible classifier. Its code runs in processes of our own, and is never stored."""

import pickle
import platform
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.children import tell_parent
from biomedpy._utils.notes import Note
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingError, TrainingInput
from biomedpy.engines.estimator_libraries import configure
from biomedpy.engines.estimator_scores import scoring_of
from biomedpy.engines.user_modules import keep_importable, version_of
from biomedpy.kernels.scoring import Scores
from biomedpy.recipe import Recipe

# Among the settings: the key of its import path, and what the keys of its parameters start with.
KEY = "estimator"
PREFIX = "param_"

_EXAMPLE_ROWS = 50  # on which its two kinds of score are compared


class Stage(Enum):
    """What a child tells its parent, which times the trial."""

    BEGUN = auto()
    TRAINING = auto()  # the estimator's modules are imported, and its rows prepared
    COMPILING = auto()
    COMPILED = auto()


@dataclass(frozen=True)
class EstimatorSpec:
    """What a worker needs to make the estimator. Unpickling this imports none of it."""

    pickled: bytes  # the class or an unfitted instance, and the parameters' values that are no JSON, by their texts
    sources: tuple[tuple[str, tuple[str, bytes]], ...]  # the items of user_modules.Sources
    versions: tuple[tuple[str, str], ...]  # each package's name and version
    time_limit: float | None = None  # a trial's seconds. It is no part of the id, as it changes no result


def construct(prototype: Any, parameters: Mapping[str, Any]) -> Any:
    """A new, unfitted estimator from a class or an instance."""
    from sklearn.base import clone

    to_set = {name: clone(value, safe=False) for name, value in parameters.items()}
    if isinstance(prototype, type):
        # A nested estimator's parameters, such as svc__C, can be set only once that exists.
        arguments = {name: value for name, value in to_set.items() if "__" not in name}
        to_set = {name: value for name, value in to_set.items() if "__" in name}
        model = prototype(**arguments)
    else:
        model = clone(prototype, safe=False)
    if to_set:
        model.set_params(**to_set)
    return model


def _parameters_of(settings: Mapping[str, Any], objects: Mapping[tuple[str, str], Any]) -> dict[str, Any]:
    """Where a setting is the text that stands for an object, the parameter is that object."""
    parameters = {}
    for key, value in settings.items():
        if key.startswith(PREFIX):
            name = key.removeprefix(PREFIX)
            parameters[name] = objects.get((name, value), value)
    return parameters


def _check_version(package: str, planned: str) -> None:
    def mismatch(found: str) -> TrainingError:
        remedy = "Install that on every worker."
        text = f"a worker lacks {package} {planned}, with which the exploration was planned. {remedy}"
        evidence = (
            f"the worker on {platform.node()} has {found}, but the exploration was planned with {package} "
            f"{planned}. {remedy}"
        )
        return TrainingError(Note("other-version", text, evidence=evidence))

    try:
        version = version_of(package)
    except Exception as error:  # importing a package may raise anything
        raise mismatch(f"no usable {package} ({error})") from error
    if version != planned:
        raise mismatch(f"{package} {version}")


@cache
def _unpacked(spec: EstimatorSpec) -> Any:
    import sklearn.base  # noqa: F401 (here, since its second must not count towards a time limit)

    for package, planned in spec.versions:
        _check_version(package, planned)
    keep_importable(dict(spec.sources))  # an estimator may import as it runs
    return pickle.loads(spec.pickled)


@contextmanager
def _users_code() -> Iterator[list[warnings.WarningMessage]]:
    """Catching warnings is safe, as a child trains one trial at a time."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield caught
    except SystemExit as error:
        evidence = f"the estimator called exit({error.code!r})."
        raise TrainingError(Note("exited", "the estimator called exit.", evidence=evidence)) from None
    except Exception:
        raise
    except BaseException as error:  # no Ctrl-C reaches a child, so the estimator raised it
        raise TrainingError(f"the estimator raised {type(error).__name__}.") from None


def _unrounded(sample: Sample) -> tuple[Floats, Indices]:
    assert sample.unrounded
    return sample.unrounded()


def _train(given: TrainingInput) -> Trained:
    prototype, objects = _unpacked(given.recipe.code)

    # It gets the rows as the table has them, and so gives what it would give the user.
    train = given.train
    inputs, order = _unrounded(train)
    fit_options = {}
    if train.class_weights is not None:
        fit_options["sample_weight"] = train.row_weights[order]
    tell_parent(Stage.TRAINING)
    with _users_code():
        model = construct(prototype, _parameters_of(given.recipe.settings, objects))
        configure(model, given.seed % 2**31)
    with _users_code() as caught:
        model.fit(inputs[order], train.labels[order].astype(np.intp), **fit_options)

    examples = inputs[:: 1 + len(inputs) // _EXAMPLE_ROWS]
    with _users_code():
        scoring = scoring_of(model, examples, train.classes)
        used_inputs = _used_inputs(model, inputs.shape[1])

    def score(sample: Sample) -> Scores:
        unrounded_inputs, _ = _unrounded(sample)
        with _users_code():
            return scoring.scores(unrounded_inputs)

    return Trained(
        score,
        log_odds_per_score=1.0 if scoring.are_log_odds else None,
        warning=_warning_of(caught),
        used_inputs=used_inputs,
    )


def _used_inputs(model: Any, inputs: int) -> Indices | None:
    """Those with a coefficient other than 0, if the model is linear in them."""
    coefficients = getattr(model, "coef_", None)
    if not isinstance(coefficients, np.ndarray) or coefficients.shape[-1:] != (inputs,):
        return None
    by_column = np.atleast_2d(np.asarray(coefficients))  # (column, input)
    return np.flatnonzero(by_column.any(axis=0))


def _warning_of(caught: list[warnings.WarningMessage]) -> str:
    if not caught:
        return ""
    # Each library has a ConvergenceWarning of its own, with no base class in common.
    if any("Convergence" in warning.category.__name__ for warning in caught):
        return "the estimator did not converge. Raise its limit of iterations, or its penalty."
    first = caught[0]
    text = f"the estimator warned, with {first.category.__name__}."
    return Note("estimator-warning", text, evidence=f"the estimator warned: {first.message}")


def _seconds(recipe: Recipe, shape: Shape) -> float:
    """A guess, until the first trials have been timed."""
    return 0.05 + 2e-6 * shape.rows * shape.inputs


ESTIMATOR = Engine(
    "Any scikit-learn-compatible classifier: give `estimator`, its import path, and `params`",
    settings={},
    train=_train,
    seconds=_seconds,
)
