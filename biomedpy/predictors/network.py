"""A feedforward network in float64."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveInt

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.predictors.base import Graph, Numbers, Predictor, State, require
from biomedpy.predictors.scores import class_scores, class_scores_in_onnx
from biomedpy.recipe import Recipe

_VALUES_AT_ONCE = 2**20
_ACTIVATIONS: dict[str, Any] = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),  # which cannot overflow
    "relu": lambda x: np.maximum(x, 0),
}


class _Description(BaseModel):
    sizes: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=100)]
    activation: Literal["sigmoid", "tanh", "relu"]
    softmax: bool


class _Layer(NamedTuple):
    weights: Floats  # (input, neuron)
    biases: Floats  # (neuron,)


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
        """The number of inputs follows from the number of weights."""
        assert recipe.network
        neurons = recipe.network.sizes(0, classes)[1:]  # in each layer
        first_layer_weights = len(weights) - _weight_count(neurons)
        inputs = first_layer_weights // neurons[0] - 1
        softmax = neurons[-1] > 1 and recipe["objective"] == "cross_entropy"
        return cls((inputs, *neurons), recipe.network.activation, softmax, weights)

    @property
    def inputs(self) -> int:
        return self.sizes[0]

    def _layers(self) -> list[_Layer]:
        layers = []
        start = 0
        for inputs, neurons in pairwise(self.sizes):
            end = start + (inputs + 1) * neurons
            stored = self.weights[start:end].reshape(neurons, inputs + 1)
            layers.append(_Layer(stored[:, :-1].T.astype(np.float64), stored[:, -1].astype(np.float64)))
            start = end
        return layers

    def scores(self, inputs: Floats) -> Floats:
        first, *later = self._layers()
        block_count = 1 + len(inputs) * max(self.sizes[1:]) // _VALUES_AT_ONCE
        blocks = np.array_split(inputs, block_count)
        return np.vstack([self._scores_from(block @ first.weights + first.biases, later) for block in blocks])

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        """Inputs move only their share of the first layer, so a wide table costs no more per feature."""
        first, *later = self._layers()
        sums = inputs @ first.weights + first.biases

        def scores(replaced: Indices) -> Floats:
            change = (donors[:, replaced] - inputs[:, replaced]) @ first.weights[replaced]
            return self._scores_from(sums + change, later)

        return scores

    def _scores_from(self, sums: Floats, later: list[_Layer]) -> Floats:
        """From the first layer's (row, neuron) weighted sums."""
        activate = _ACTIVATIONS[self.activation]
        for layer in later:
            sums = activate(sums) @ layer.weights + layer.biases
        return class_scores(sums.T, self.softmax).T

    def state(self) -> State:
        return {"sizes": self.sizes, "activation": self.activation, "softmax": self.softmax}, [self.weights]

    @classmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        described = _Description.model_validate(description)
        sizes = described.sizes
        has_lone_output = sizes[-1] == 1 and classes == 2 and not described.softmax
        require(sizes[0] == inputs)
        require(sizes[-1] == classes or has_lone_output)
        return cls(sizes, described.activation, described.softmax, weights.take(_weight_count(sizes), np.float32))

    def to_onnx(self, graph: Graph, inputs: str) -> str:
        first, *later = self._layers()
        sums = graph("Add", graph("MatMul", inputs, first.weights), first.biases)
        for layer in later:
            units = self._activate_in_onnx(graph, sums)
            sums = graph("Add", graph("MatMul", units, layer.weights), layer.biases)
        return class_scores_in_onnx(graph, sums, self.sizes[-1], self.softmax)

    def _activate_in_onnx(self, graph: Graph, sums: str) -> str:
        if self.activation == "relu":
            return graph("Max", sums, 0.0)
        if self.activation == "tanh":
            return graph("Tanh", sums)
        tanh_of_half = graph("Tanh", graph("Mul", sums, 0.5))
        return graph("Add", graph("Mul", tanh_of_half, 0.5), 0.5)
