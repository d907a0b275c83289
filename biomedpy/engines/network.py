"""What the feedforward engines share."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole
from biomedpy.engines.base import Sample, Shape, Trained, TrainingError, TrainingInput, Traits
from biomedpy.kernels.problem import Network, Problem
from biomedpy.kernels.scoring import Scores, network_outputs
from biomedpy.kernels.search import Search
from biomedpy.predictors.base import class_scores
from biomedpy.predictors.network import Feedforward
from biomedpy.recipe import Recipe

RANKING_OBJECTIVES = ("auc", "pauc", "specificity")

_network = lru_cache(maxsize=4096)(Network)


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


def network_traits(recipe: Recipe) -> Traits:
    """Weighting a whole class leaves a ranking of two classes as it is."""
    objective = recipe["objective"]
    return Traits("network", objective == "cross_entropy", ignores_class_weights=objective in RANKING_OBJECTIVES)


def network_for(recipe: Recipe, inputs: int, classes: int) -> Network:
    assert recipe.network
    return _network(recipe.network.sizes(inputs, classes), recipe.network.activation)


def weight_count(recipe: Recipe, shape: Shape) -> int:
    return network_for(recipe, shape.inputs, shape.classes).weights


def evaluation_seconds(recipe: Recipe, shape: Shape) -> float:
    network = network_for(recipe, shape.inputs, shape.classes)
    per_row = 0.03 * network.weights + 0.25 * sum(network.sizes[1:]) + 0.6 * shape.classes
    return 1e-9 * (100 + 0.3 * network.weights + (shape.rows + 16) * per_row)


def network_scores(trained: Feedforward, sample: Sample) -> Scores:
    """By the kernel, so that they are the very scores that training saw."""
    outputs = network_outputs(_network(trained.sizes, trained.activation), trained.weights, sample.rows)
    return class_scores(outputs, trained.softmax)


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
    goal = network, objective, recipe.settings.get("min_sensitivity", 0.9)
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
    trained = Feedforward.of(recipe, given.train.classes, weights)
    return Trained(
        lambda sample: network_scores(trained, sample),
        log_odds,
        int(search.record["evaluations"]),
        train_error,
        trained,
        {"outputs": network.sizes[-1], **resolved},
    )
