"""What an engine declares, is given and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.problem import Rows
from biomedpy.kernels.scoring import Scores
from biomedpy.settings import Setting

Recipe = dict[str, Any]  # one value for each preparation, network and training setting, with `engine` and `algorithm`


class TrainingError(Exception):
    """A trial failed for a reason that its text explains."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Prepared rows, sorted by class."""

    inputs: NDArray[np.float32]
    labels: NDArray[np.int32]
    classes: int
    class_weights: NDArray[np.float64] | None = None

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.inputs, self.labels, self.classes, self.class_weights)

    @property
    def row_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.labels)) if self.class_weights is None else self.class_weights[self.labels]


class TrainingInput(NamedTuple):
    recipe: Recipe
    train: Sample
    validation: Sample | None
    seed: int
    halt: NDArray[np.int32]  # its one element turns 1 when the result is no longer wanted


@dataclass(frozen=True, eq=False)
class Trained:
    score: Callable[[Sample], Scores]
    log_odds_per_score: float | None  # None where scores only rank, and make no claim about probability
    evaluations: int | None = None
    train_error: float | None = None
    weights: NDArray[np.float32] | None = None  # of a network
    resolved: dict[str, Any] = field(default_factory=dict)  # the values that automatic settings took


class Shape(NamedTuple):
    """A trial's size, known before training."""

    rows: int
    inputs: int
    classes: int


@dataclass(frozen=True)
class Engine:
    summary: str
    settings: dict[str, Setting]
    train: Callable[[TrainingInput], Trained]
    seconds: Callable[[Recipe, Shape], float]  # a rough estimate, for batching and for the dry run
    has_network: bool = False
    numbers_held: Callable[[Recipe, Shape], int] = lambda recipe, shape: 0  # for the memory limit
