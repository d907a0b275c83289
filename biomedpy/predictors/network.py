"""A feedforward network in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.predictors.base import Graph, Numbers, Predictor, State, class_scores, class_scores_in_onnx, require
from biomedpy.recipe import Recipe

_VALUES_AT_ONCE = 2**20
_ACTIVATIONS: dict[str, Any] = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "relu": lambda x: np.maximum(x, 0),
}


class _Description(BaseModel):
    sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=100)]
    activation: Literal["sigmoid", "tanh", "relu"]
    softmax: bool


def _weight_count(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * neurons for inputs, neurons in pairwise(sizes))


@dataclass(frozen=True, eq=False)
class Feedforward(Predictor):
    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activation: str
    softmax: bool
    weights: NDArray[np.float32]  # layer by layer and neuron by neuron, each neuron's bias last
    kind = "network"

    @classmethod
    def of(cls, recipe: Recipe, classes: int, weights: NDArray[np.float32]) -> Self:
        assert recipe.network
        later = recipe.network.sizes(0, classes)[1:]
        sizes = (len(weights) - _weight_count(later)) // later[0] - 1, *later
        return cls(sizes, recipe.network.activation, sizes[-1] > 1 and recipe["objective"] == "cross_entropy", weights)

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    def layers(self) -> Iterator[tuple[Floats, Floats]]:
        """Each layer's (input, neuron) weights, and its biases."""
        start = 0
        for inputs, neurons in pairwise(self.sizes):
            layer = self.weights[start : (start := start + (inputs + 1) * neurons)].reshape(neurons, -1)
            yield layer[:, :-1].T.astype(np.float64), layer[:, -1].astype(np.float64)

    def scores(self, inputs: Floats) -> Floats:
        (weights, biases), *later = self.layers()
        blocks = np.array_split(inputs, 1 + len(inputs) * max(self.sizes[1:]) // _VALUES_AT_ONCE)
        return np.vstack([self._from_first_layer(block @ weights + biases, later) for block in blocks])

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        """Inputs move only their share of the first layer, so a wide table costs no more per feature."""
        (weights, biases), *later = self.layers()
        sums = inputs @ weights + biases
        return lambda at: self._from_first_layer(sums + (donors[:, at] - inputs[:, at]) @ weights[at], later)

    def _from_first_layer(self, sums: Floats, later: list[tuple[Floats, Floats]]) -> Floats:
        for weights, biases in later:
            sums = _ACTIVATIONS[self.activation](sums) @ weights + biases
        return class_scores(sums.T, self.softmax).T

    def state(self) -> State:
        return {name: getattr(self, name) for name in _Description.model_fields}, [self.weights]

    @classmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        sizes, activation, softmax = dict(_Description.model_validate(description)).values()
        require(sizes[0] == inputs and (sizes[-1] == classes or (sizes[-1], classes, softmax) == (1, 2, False)))
        return cls(sizes, activation, softmax, weights.take(_weight_count(sizes), np.float32))

    def to_onnx(self, graph: Graph, inputs: str) -> str:
        sums = inputs
        for depth, (weights, biases) in enumerate(self.layers()):
            if depth and self.activation == "sigmoid":
                sums = graph("Add", graph("Mul", graph("Tanh", graph("Mul", sums, 0.5)), 0.5), 0.5)
            elif depth:
                sums = graph("Tanh", sums) if self.activation == "tanh" else graph("Max", sums, 0.0)
            sums = graph("Add", graph("MatMul", sums, weights), biases)
        return class_scores_in_onnx(graph, sums, self.sizes[-1], self.softmax)
