"""Logistic regression, multinomial for several classes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.predictors.base import Graph, Numbers, Predictor, State
from biomedpy.predictors.scores import class_scores, class_scores_in_onnx, scored_classes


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
        return _scores_from(inputs @ self.coefficients + self.intercepts)

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        logits = inputs @ self.coefficients + self.intercepts

        def scores(replaced: Indices) -> Floats:
            change = (donors[:, replaced] - inputs[:, replaced]) @ self.coefficients[replaced]
            return _scores_from(logits + change)

        return scores

    def state(self) -> State:
        return {}, [self.coefficients.ravel(), self.intercepts]

    @classmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        columns = len(scored_classes(classes))
        coefficients = weights.take(inputs * columns).reshape(inputs, columns)
        intercepts = weights.take(columns)
        return cls(coefficients, intercepts)

    def to_onnx(self, graph: Graph, inputs: str) -> str:
        logits = graph("Add", graph("MatMul", inputs, self.coefficients), self.intercepts)
        return class_scores_in_onnx(graph, logits, len(self.intercepts), softmax=True)


def _scores_from(logits: Floats) -> Floats:
    return class_scores(logits.T, softmax=True).T
