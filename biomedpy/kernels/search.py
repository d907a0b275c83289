"""What every training loop shares: the starting network, validation, and when to stop."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from biomedpy.kernels import screening
from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.problem import PROBLEM, Problem, Record, address, aligned_zeros, padded
from biomedpy.kernels.random import fill_uniform, key_for
from biomedpy.kernels.simd import LANES, Pointer, advance, floats, is_set, load, store

_WHOLE_FIELDS = (
    "epochs", "seed", "halt", "validating", "size", "networks", "chosen", "evaluations", "next_focus",
    "error_below", "focus",
)  # fmt: skip
_REAL_FIELDS = ("stop_error", "init_range", "validation_error")
_SEARCH = np.dtype([(f, np.int64) for f in _WHOLE_FIELDS] + [(f, np.float64) for f in _REAL_FIELDS], align=True)

BY_ADDRESS = numba.float64(numba.from_dtype(PROBLEM), numba.types.CPointer(numba.float32), numba.float64)


@intrinsic
def _call(_: Any, function: Any, problem: Any, weights: Any, bound: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values[1:]])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return numba.float64(numba.int64, *BY_ADDRESS.args), emit


class Search:
    """One training's memory: the chosen network, and room for as many more as the engine asks for."""

    def __init__(
        self, train: Problem, validation: Problem | None, *, networks: int, epochs: int, stop_error: float | None,
        init_range: float, seed: int, halt: NDArray[np.int32], shortcuts: bool = True,
    ) -> None:  # fmt: skip
        size = padded(train.network.weights)
        self._memory = aligned_zeros((networks + 1) * size)
        self._borrowed = train, validation, halt
        self.chosen = self._memory[: train.network.weights]
        start = address(self._memory)
        fields = (
            epochs, seed, address(halt), validation is not None, size, start + 4 * size, start,
            0, 50 if shortcuts else 2**62,
            screening.error_below.address(BY_ADDRESS), screening.focus.address(BY_ADDRESS),
            -np.inf if stop_error is None else stop_error, init_range, np.inf,
        )  # fmt: skip
        self.record: Record = np.array([fields], _SEARCH)[0]
        self.arguments = self.record, train.record, (validation or train).record


@inlined
def network(search: Record, index: int) -> Pointer:
    return advance(floats(search.networks), index * search.size)


@inlined
def copy_network(search: Record, source: Pointer, target: Pointer) -> None:
    for i in range(0, search.size, LANES):
        store(target, i, load(source, i))


@inlined
def start_network(search: Record, number: int, target: Pointer) -> None:
    """Number 0 is every engine's first network. Negative positions keep these draws apart from the search's."""
    fill_uniform(target, search.size, key_for(search.seed, -2 - number), search.init_range)


@inlined
def error_below(search: Record, problem: Record, weights: Pointer, bound: float) -> float:
    """See screening.error_below."""
    return _call(search.error_below, problem, weights, bound)


@inlined
def halted(search: Record) -> bool:
    return is_set(search.halt)


@inlined
def offer(search: Record, validation: Record, weights: Pointer) -> None:
    """Takes an epoch's network as the result, unless an earlier one did as well on the validation rows."""
    if search.validating:
        error = error_below(search, validation, weights, search.validation_error)
        if error < search.validation_error:
            search.validation_error = error
        elif search.validation_error < np.inf:
            return
    copy_network(search, weights, floats(search.chosen))


@inlined
def end_epoch(search: Record, train: Record, validation: Record, best: Pointer, improved: bool) -> None:
    """For searches without gradients."""
    if improved:
        offer(search, validation, best)
    if search.evaluations >= search.next_focus:
        _call(search.focus, train, best, 0.0)
        search.next_focus = 2 * search.evaluations


@inlined
def chosen_error(search: Record, train: Record) -> float:
    return error_below(search, train, floats(search.chosen), np.inf)
