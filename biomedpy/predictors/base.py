"""What every kind of saved model can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices

Graph = Callable[..., str]  # adds an ONNX node, from its operator and its inputs, and gives its name
State = tuple[dict[str, Any], list[NDArray[Any]]]  # a JSON description, and flat arrays


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("the parts of a stored model do not fit together")


def class_scores(outputs: NDArray[Any], softmax: bool) -> NDArray[Any]:
    """From (output, row) before activation to a line per class, or the positive class's line of two."""
    if softmax and len(outputs) > 1:  # a class's log-odds against the rest
        wide = outputs.astype(np.float64)
        rest = [np.logaddexp.reduce(np.delete(wide, line, axis=0)) for line in range(len(wide))]
        outputs = (wide - rest).astype(outputs.dtype)
    return outputs[-1:] if len(outputs) == 2 else outputs


def class_scores_in_onnx(graph: Graph, sums: str, outputs: int, softmax: bool) -> str:
    if softmax and outputs > 1:
        others = graph("Gather", sums, [np.delete(np.arange(outputs), line) for line in range(outputs)], axis=1)
        sums = graph("Sub", sums, graph("ReduceLogSumExp", others, [2], keepdims=0))
    return graph("Gather", sums, [1], axis=1) if outputs == 2 else sums


def as_bytes(arrays: Iterable[NDArray[Any]]) -> bytes:
    return b"".join(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes() for array in arrays)


class Numbers:
    """Hands out the arrays of `as_bytes`, from the first."""

    def __init__(self, stored: bytes | memoryview) -> None:
        self.left = memoryview(stored)

    def take(self, count: int, kind: type = np.float64) -> NDArray[Any]:
        stored = np.dtype(kind).newbyteorder("<")
        require(0 <= (size := count * stored.itemsize) <= len(self.left))
        taken: NDArray[Any] = np.frombuffer(self.left[:size], stored).astype(kind)
        self.left = self.left[size:]
        require(np.isfinite(taken).all())
        return taken


class Predictor(ABC):
    """Its scores are (row, column): one column for two classes, else a class against the rest in each."""

    kind: ClassVar[str]  # its name in files

    @property
    @abstractmethod
    def inputs(self) -> int: ...

    @property
    def used_inputs(self) -> Indices:
        return np.arange(self.inputs)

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
