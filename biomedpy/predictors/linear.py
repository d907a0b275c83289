"""Logistic regression, multinomial for several classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.predictors.base import Graph, Numbers, Predictor, State, class_scores, class_scores_in_onnx


@dataclass(frozen=True, eq=False)
class Linear(Predictor):
    coefficients: Floats  # (input, column)
    intercepts: Floats  # (column,)
    kind = "linear"

    @property
    def inputs(self) -> int:
        return len(self.coefficients)

    @property
    def used_inputs(self) -> Indices:
        return np.flatnonzero(self.coefficients.any(axis=1))

    def scores(self, inputs: Floats) -> Floats:
        return _from_sums(inputs @ self.coefficients + self.intercepts)

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        sums = inputs @ self.coefficients + self.intercepts
        return lambda at: _from_sums(sums + (donors[:, at] - inputs[:, at]) @ self.coefficients[at])

    def state(self) -> State:
        return {}, [self.coefficients.ravel(), self.intercepts]

    @classmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        columns = 1 if classes == 2 else classes
        return cls(weights.take(inputs * columns).reshape(inputs, columns), weights.take(columns))

    def to_onnx(self, graph: Graph, inputs: str) -> str:
        sums = graph("Add", graph("MatMul", inputs, self.coefficients), self.intercepts)
        return class_scores_in_onnx(graph, sums, len(self.intercepts), softmax=True)


def _from_sums(sums: Floats) -> Floats:
    return class_scores(sums.T, softmax=True).T
