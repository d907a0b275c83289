"""From a model's raw outputs to its scores: one column for two classes, else a class against the rest in each."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats


def scored_classes(classes: int) -> range:
    """The class of each column of scores."""
    return range(1, 2) if classes == 2 else range(classes)


def class_scores(outputs: NDArray[Any], softmax: bool) -> NDArray[Any]:
    """From (output, row) before activation to (column, row). With `softmax`, a class's log-odds against the rest."""
    if softmax and len(outputs) > 1:
        logits = outputs.astype(np.float64)
        log_rest = [np.logaddexp.reduce(np.delete(logits, output, axis=0)) for output in range(len(logits))]
        outputs = (logits - log_rest).astype(outputs.dtype)
    if len(outputs) == 2:
        return outputs[1:]
    return outputs


def class_scores_in_onnx(graph: Callable[..., str], sums: str, outputs: int, softmax: bool) -> str:
    """`class_scores`, from (row, output) to (row, column)."""
    if softmax and outputs > 1:
        other_outputs = [np.delete(np.arange(outputs), output) for output in range(outputs)]
        rest = graph("Gather", sums, other_outputs, axis=1)  # (row, output, other output)
        log_rest = graph("ReduceLogSumExp", rest, [2], keepdims=0)
        sums = graph("Sub", sums, log_rest)
    if outputs == 2:
        return graph("Gather", sums, [1], axis=1)
    return sums


def floored_log_odds(probabilities: Floats, floor: float) -> Floats:
    """The floor keeps them finite. Probabilities that are sums may have left 0 to 1 by rounding."""
    probabilities = np.clip(probabilities, 0, 1)
    return np.log(probabilities + floor) - np.log(1 - probabilities + floor)
