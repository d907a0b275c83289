"""One trained network of an ensemble, in float64 numpy, so that predicting needs no compiler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.prepare import Preparation

Floats = NDArray[np.float64]

_VALUES_AT_ONCE = 2**20
_ACTIVATIONS: dict[str, Any] = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "relu": lambda x: np.maximum(x, 0),
}


@dataclass(frozen=True, eq=False)
class Member:
    """Its scores are log-odds, as (row, column): one column for two classes, else a class against the rest in each."""

    preparation: Preparation  # members that share one share the object
    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activation: str
    softmax: bool
    weights: NDArray[np.float32]  # layer by layer and neuron by neuron, each neuron's bias last
    link: Floats  # (column, 2): the slope and intercept from its outputs to log-odds

    def layers(self) -> Iterator[tuple[Floats, Floats]]:
        """Each layer's (input, neuron) weights, and its biases."""
        start = 0
        for inputs, neurons in pairwise(self.sizes):
            layer = self.weights[start : (start := start + (inputs + 1) * neurons)].reshape(neurons, -1)
            yield layer[:, :-1].T.astype(np.float64), layer[:, -1].astype(np.float64)

    def log_odds(self, inputs: Floats) -> Floats:
        (weights, biases), *later = self.layers()
        return self.from_first_layer(inputs @ weights + biases, later)

    def from_first_layer(self, sums: Floats, later: Sequence[tuple[Floats, Floats]]) -> Floats:
        for weights, biases in later:
            sums = _ACTIVATIONS[self.activation](sums) @ weights + biases
        if self.softmax:
            others = [np.logaddexp.reduce(np.delete(sums, own, axis=1), axis=1) for own in range(sums.shape[1])]
            sums = sums - np.column_stack(others)
        return sums[:, -len(self.link) :] * self.link[:, 0] + self.link[:, 1]


def trained_member(recipe: dict[str, Any], preparation: Preparation, weights: NDArray[Any], links: Floats) -> Member:
    hidden = () if recipe["hidden"] == "linear" else map(int, recipe["hidden"].split("x"))
    outputs = recipe["outputs"] or len(links)
    softmax = outputs > 1 and recipe["objective"] == "cross_entropy"
    sizes = (preparation.inputs, *hidden, outputs)
    return Member(preparation, sizes, recipe["activation"], softmax, weights, pooling_link(recipe, links))


def pooling_link(recipe: dict[str, Any], links: Floats) -> Floats:
    """Of a trial's two links, the one to log-odds at the original prevalence.

    A log loss on unbalanced rows gives those itself, and refitting them on the training rows would undo its penalty.
    """
    has_log_loss = recipe["algorithm"] == "logreg" or recipe.get("objective") == "cross_entropy"
    return links[:, :2] if has_log_loss and recipe["balance"] == "none" else links[:, 2:]


def by_preparation(members: Sequence[Member]) -> list[list[Member]]:
    shared: dict[int, list[Member]] = {}
    for member in members:
        shared.setdefault(id(member.preparation), []).append(member)
    return list(shared.values())


def mean_log_odds(members: Sequence[Member], values: Floats) -> Floats:
    """From a table's values, a block of rows at a time to bound the memory."""
    total = np.zeros((len(values), len(members[0].link)))
    for group in by_preparation(members):
        step = max(1, _VALUES_AT_ONCE // max(32, *(max(member.sizes) for member in group)))
        for start in range(0, len(values), step):
            inputs = group[0].preparation.apply(values[start : start + step])
            for member in group:
                total[start : start + step] += member.log_odds(inputs)
    return total / len(members)
