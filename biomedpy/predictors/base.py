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


def as_bytes(arrays: Iterable[NDArray[Any]]) -> bytes:
    """End to end, and little-endian on every machine."""
    return b"".join(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes() for array in arrays)


class Numbers:
    """Hands out the arrays of `as_bytes`, from the first."""

    def __init__(self, stored: bytes | memoryview) -> None:
        self.left = memoryview(stored)  # what has not been taken

    def take(self, count: int, kind: type = np.float64) -> NDArray[Any]:
        stored_kind = np.dtype(kind).newbyteorder("<")
        size = count * stored_kind.itemsize
        require(0 <= size <= len(self.left))
        taken: NDArray[Any] = np.frombuffer(self.left[:size], stored_kind).astype(kind)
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
    def scores(self, inputs: Floats) -> Floats:
        """Of (row, input)."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restore(cls, description: dict[str, Any], weights: Numbers, inputs: int, classes: int) -> Self:
        """From `state`, checking every size."""

    @abstractmethod
    def to_onnx(self, graph: Graph, inputs: str) -> str:
        """Adds the nodes that compute `scores`, and gives the last one's name."""

    def with_replaced(self, inputs: Floats, donors: Floats) -> Callable[[Indices], Floats]:
        """A function that gives the scores with some inputs taken from the donors. Both are (row, input)."""

        def scores(replaced: Indices) -> Floats:
            is_replaced = np.isin(range(inputs.shape[1]), replaced)
            return self.scores(np.where(is_replaced, donors, inputs))

        return scores
