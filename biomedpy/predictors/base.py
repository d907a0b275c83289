"""What every kind of saved model can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.table import Floats, Indices

Graph = Callable[..., str]  # adds an ONNX node, from its operator and its inputs, and gives its name
State = tuple[dict[str, Any], list[NDArray[Any]]]  # a JSON description, and flat arrays


def probabilities(scores: NDArray[Any], link: Floats) -> Floats:
    """From scores as (row, column), and each column's slope and intercept. Several classes' add up to 1."""
    each = 1 / (1 + np.exp(-np.maximum(scores * link[:, 0] + link[:, 1], -600)))
    return each if each.shape[1] == 1 else each / each.sum(axis=1, keepdims=True)


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("the parts of a stored model do not fit together")


class Numbers:
    """Hands out a stored array from its start."""

    def __init__(self, array: NDArray[Any]) -> None:
        require(np.isfinite(array).all())
        self.left = array

    def take(self, count: int) -> NDArray[Any]:
        require(count <= len(self.left))
        taken, self.left = self.left[:count], self.left[count:]
        return taken


class Predictor(ABC):
    """Its scores are (row, column): one column for two classes, else a class against the rest in each."""

    @abstractmethod
    def scores(self, inputs: Floats) -> Floats: ...

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        """From `state`, checking every size."""

    @abstractmethod
    def to_onnx(self, graph: Graph, inputs: str) -> str: ...

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        """A function that gives the scores with some inputs taken from the donors."""
        return lambda replaced: self.scores(np.where(np.isin(range(inputs.shape[1]), replaced), donors, inputs))
