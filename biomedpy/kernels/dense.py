"""A layer's weighted sums over one tile, in blocks of neurons whose sums stay in the processor's registers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from biomedpy.kernels.compiling import REGISTER_LANES, inlined
from biomedpy.kernels.simd import LANES, Pointer, advance
from biomedpy.kernels.vector_type import IR_FLOAT, emit_broadcast, emit_call, emit_load, emit_store

_FULL_BLOCK = 6 if REGISTER_LANES == 16 else 3  # neurons whose sums fill the registers


@contextmanager
def _short_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop of at least one round that LLVM leaves as it is: unrolling costs more than it saves on a few inputs."""
    before = builder.block
    body = builder.append_basic_block()
    after = builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(count.type)
    yield index
    next_index = builder.add(index, count.type(1))
    index.add_incoming(count.type(0), before)
    index.add_incoming(next_index, builder.block)

    no_unrolling = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = (hints, no_unrolling)  # LLVM wants a loop's hints to start with themselves
    repeat = builder.cbranch(builder.icmp_signed("<", next_index, count), body, after)
    repeat.set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


def _block_of(neurons: int) -> Any:
    """`weighted_sums` for a fixed number of neurons. Python's loops here are unrolled, and only `_short_loop` runs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        weights, inputs, source, target, stride = values
        constant = inputs.type
        register_starts = [constant(lane) for lane in range(0, LANES, REGISTER_LANES)]
        weights_per_neuron = builder.add(inputs, constant(1))
        neuron_starts = [builder.gep(weights, [builder.mul(weights_per_neuron, constant(n))]) for n in range(neurons)]

        def weights_at(index: Any) -> list[Any]:
            """(neuron,) registers, each with one weight in all of its lanes."""
            scalars = [builder.load(builder.gep(start, [index]), typ=IR_FLOAT) for start in neuron_starts]
            return [emit_broadcast(builder, scalar, REGISTER_LANES) for scalar in scalars]

        biases = weights_at(inputs)
        sums = [[cgutils.alloca_once_value(builder, bias) for _ in register_starts] for bias in biases]
        with _short_loop(builder, inputs) as index:
            input_weights = weights_at(index)
            line = builder.gep(source, [builder.mul(index, constant(LANES))])
            for register, start in enumerate(register_starts):
                x = emit_load(builder, line, start, REGISTER_LANES)
                for neuron, weight in enumerate(input_weights):
                    running = sums[neuron][register]
                    builder.store(emit_call(builder, "fmuladd", weight, x, builder.load(running)), running)
        for neuron in range(neurons):
            line = builder.gep(target, [builder.mul(stride, constant(neuron))])
            for register, start in enumerate(register_starts):
                emit_store(builder, line, start, builder.load(sums[neuron][register]))

    @intrinsic
    def block(_: Any, weights: Any, inputs: Any, source: Any, target: Any, stride: Any) -> Any:
        return types.void(weights, types.intp, source, target, types.intp), generate

    return block


_block_of_one = _block_of(1)
_block_of_two = _block_of(2)
_block_of_three = _block_of(3)
_block_of_four = _block_of(4)
_full_block = _block_of(_FULL_BLOCK)


@inlined
def weighted_sums(weights: Pointer, inputs: int, neurons: int, source: Pointer, target: Pointer, stride: int) -> None:
    """From (neuron, input + 1) weights and an (input, LANES) source. Each neuron's LANES sums lie `stride` apart."""
    remaining = neurons
    while remaining:
        # A lone neuron cannot keep the multiply-add units busy, so blocks avoid leaving one over.
        if remaining == _FULL_BLOCK or remaining > _FULL_BLOCK + 1:
            _full_block(weights, inputs, source, target, stride)
            done = _FULL_BLOCK
        elif _FULL_BLOCK > 4 and remaining >= 4 and remaining != 5:
            _block_of_four(weights, inputs, source, target, stride)
            done = 4
        elif _FULL_BLOCK > 4 and remaining >= 3:
            _block_of_three(weights, inputs, source, target, stride)
            done = 3
        elif remaining > 1:
            _block_of_two(weights, inputs, source, target, stride)
            done = 2
        else:
            _block_of_one(weights, inputs, source, target, stride)
            done = 1
        weights = advance(weights, done * (inputs + 1))
        target = advance(target, done * stride)
        remaining -= done
