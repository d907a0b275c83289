"""What the feedforward engines share."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from biomedpy.engines.base import Recipe, Sample, Shape, Trained, TrainingError, TrainingInput
from biomedpy.kernels.problem import Network, Problem
from biomedpy.kernels.scoring import Scores, network_outputs
from biomedpy.kernels.search import Search
from biomedpy.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole

RANKING_OBJECTIVES = ("auc", "pauc", "specificity")


def loop_settings(epochs: int, stop_error: float | None, init_range: float) -> dict[str, Setting]:
    return {
        "epochs": Setting(epochs, whole(1, 10**7), "the most epochs to train"),
        "stop_error": Setting(stop_error, NOT_NEGATIVE, "stop once the training error is this low", optional=True),
        "init_range": Setting(init_range, POSITIVE, "starting weights are uniform within ± this"),
    }


def objective_settings(default: str) -> dict[str, Setting]:
    objectives = Literal["rms", "cross_entropy", "auc", "pauc", "specificity"]
    return {
        "objective": Setting(default, objectives, "rms, cross_entropy, auc, pauc or specificity"),
        "min_sensitivity": Setting(0.9, real(ge=0, le=0.9999), "the sensitivity that pauc and specificity require"),
    }


def network_for(recipe: Recipe, inputs: int, classes: int) -> Network:
    outputs = recipe["outputs"] or (1 if classes == 2 else classes)
    return _network(inputs, recipe["hidden"], outputs, recipe["activation"])


@lru_cache(maxsize=4096)
def _network(inputs: int, hidden: str, outputs: int, activation: str) -> Network:
    return Network((inputs, *(() if hidden == "linear" else map(int, hidden.split("x"))), outputs), activation)


def weight_count(recipe: Recipe, shape: Shape) -> int:
    return network_for(recipe, shape.inputs, shape.classes).weights


def evaluation_seconds(recipe: Recipe, shape: Shape) -> float:
    network = network_for(recipe, shape.inputs, shape.classes)
    per_row = 0.03 * network.weights + 0.25 * sum(network.sizes[1:]) + 0.6 * shape.classes
    return 1e-9 * (100 + 0.3 * network.weights + (shape.rows + 16) * per_row)


def class_scores(outputs: NDArray[Any], objective: str) -> NDArray[Any]:
    """From (output, row) before activation to a column per class, or the positive class's column of two."""
    if objective == "cross_entropy" and len(outputs) > 1:  # under softmax, a class's log-odds against the rest
        wide = outputs.astype(np.float64)
        rest = [np.logaddexp.reduce(np.delete(wide, own, axis=0)) for own in range(len(wide))]
        outputs = (wide - rest).astype(outputs.dtype)
    return outputs[-1:] if len(outputs) == 2 else outputs


def network_scores(recipe: Recipe, weights: NDArray[np.float32], sample: Sample) -> Scores:
    network = network_for(recipe, sample.inputs.shape[1], sample.classes)
    return class_scores(network_outputs(network, weights, sample.rows), recipe["objective"])


def train_network(
    given: TrainingInput,
    loop: Callable[..., float],
    networks: int,
    *arguments: Any,
    shortcuts: bool = True,
    **resolved: Any,
) -> Trained:
    """Runs a compiled loop that needs room for `networks` networks. The loop returns the training error."""
    recipe, objective = given.recipe, given.recipe["objective"]
    network = network_for(recipe, given.train.inputs.shape[1], given.train.classes)
    goal = network, objective, recipe.get("min_sensitivity", 0.9)
    search = Search(
        Problem(given.train.rows, *goal, training=True),
        Problem(given.validation.rows, *goal) if given.validation else None,
        networks=networks,
        epochs=recipe["epochs"],
        stop_error=recipe["stop_error"],
        init_range=recipe["init_range"],
        seed=given.seed,
        halt=given.halt,
        shortcuts=shortcuts,
    )
    train_error = loop(*search.arguments, *arguments)
    weights = search.chosen.copy()
    if not np.isfinite(train_error + weights.sum(dtype=np.float64)):
        raise TrainingError("training diverged. Scale the inputs, or lower learning_rate, step or init_range.")
    log_odds = (
        None if objective in RANKING_OBJECTIVES else 2.0 if (objective, network.activation) == ("rms", "tanh") else 1.0
    )
    return Trained(
        lambda sample: network_scores(recipe, weights, sample),
        log_odds,
        int(search.record["evaluations"]),
        train_error,
        weights,
        {"outputs": network.sizes[-1], **resolved},
    )
