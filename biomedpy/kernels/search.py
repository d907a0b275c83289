"""What every training loop shares: the starting network, validation, and when to stop."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from biomedpy.kernels import screening
from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.memory import WORD_BYTES, Address, Record, address, aligned_zeros, new_record, padded, record_type
from biomedpy.kernels.problem import PROBLEM, Problem
from biomedpy.kernels.random import fill_uniform, key_for
from biomedpy.kernels.simd import LANES, Pointer, advance, floats, is_set, load, store

_FIRST_FOCUS = 50  # evaluations, after which the best network can tell which rows are hard
_NEVER = 2**62

# The signature of screening.error_below and screening.focus.
BY_ADDRESS = numba.float64(numba.from_dtype(PROBLEM), numba.types.CPointer(numba.float32), numba.float64)


class _Fields(NamedTuple):
    """What kernels see as `search`."""

    epochs: int
    stop_error: float
    init_range: float
    seed: int
    halt: Address  # of an int32 flag
    validating: bool
    network_size: int  # a network's weights, padded to whole vectors
    networks: Address  # (network, network_size), for the engine's own use
    chosen: Address  # (network_size,) the result so far
    error_below: Address  # of the functions in screening.py
    focus: Address
    next_focus: int  # the number of evaluations at which the rows are sorted again
    evaluations: int = 0
    validation_error: float = np.inf  # the chosen network's


_SEARCH = record_type(_Fields)


class Search:
    """One training's memory: the chosen network, and room for as many more as the engine asks for."""

    def __init__(
        self,
        train: Problem,
        validation: Problem | None,
        *,
        networks: int,
        epochs: int,
        stop_error: float | None,
        init_range: float,
        seed: int,
        halt: NDArray[np.int32],
        screened: bool = True,
    ) -> None:
        self.train = train
        self.validation = validation or train  # a kernel needs some record, and reads it only when validating
        self._halt = halt
        network_size = padded(train.network.weight_count)
        self._memory = aligned_zeros((networks + 1) * network_size)
        self.chosen = self._memory[: train.network.weight_count]

        start = address(self._memory)
        fields = _Fields(
            epochs=epochs,
            stop_error=-np.inf if stop_error is None else stop_error,
            init_range=init_range,
            seed=seed,
            halt=address(halt),
            validating=validation is not None,
            network_size=network_size,
            networks=start + WORD_BYTES * network_size,
            chosen=start,
            error_below=screening.error_below.address(BY_ADDRESS),
            focus=screening.focus.address(BY_ADDRESS),
            next_focus=_FIRST_FOCUS if screened else _NEVER,
        )
        self.record = new_record(fields, _SEARCH)


@intrinsic
def _call_by_address(_: Any, function: Any, problem: Any, weights: Any, bound: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, *arguments = values
        kind = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(function, kind.as_pointer()), arguments)

    return numba.float64(numba.int64, *BY_ADDRESS.args), generate


@inlined
def network(search: Record, index: int) -> Pointer:
    """The weights of one of the networks that the engine asked room for. They start as zeros."""
    return advance(floats(search.networks), index * search.network_size)


@inlined
def copy_network(search: Record, source: Pointer, target: Pointer) -> None:
    for i in range(0, search.network_size, LANES):
        store(target, i, load(source, i))


@inlined
def start_network(search: Record, number: int, target: Pointer) -> None:
    """Number 0 is every engine's first network. Negative positions keep these draws apart from the search's."""
    fill_uniform(target, search.network_size, key_for(search.seed, -2 - number), search.init_range)


@inlined
def error_below(search: Record, problem: Record, weights: Pointer, bound: float) -> float:
    """The network's error if that is below the bound. Otherwise any value that is not, or NaN."""
    return _call_by_address(search.error_below, problem, weights, bound)


@inlined
def error_of(search: Record, problem: Record, weights: Pointer) -> float:
    return error_below(search, problem, weights, np.inf)


@inlined
def halted(search: Record) -> bool:
    return is_set(search.halt)


@inlined
def choose_if_best(search: Record, validation: Record, weights: Pointer) -> None:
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
    """For searches without gradients. `best` has the lowest training error, and `improved` says that it is new."""
    if improved:
        choose_if_best(search, validation, best)
    if search.evaluations >= search.next_focus:
        _call_by_address(search.focus, train, best, 0.0)
        search.next_focus = 2 * search.evaluations


@inlined
def chosen_error(search: Record, train: Record) -> float:
    return error_of(search, train, floats(search.chosen))
