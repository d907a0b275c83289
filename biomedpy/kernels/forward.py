"""The forward pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from biomedpy.kernels.compiling import REGISTER_LANES, inlined, inner
from biomedpy.kernels.functions import RELU, TANH, sigmoid, tanh
from biomedpy.kernels.problem import CHUNK, Record
from biomedpy.kernels.simd import (
    LANES,
    Pointer,
    advance,
    call_llvm,
    floats,
    ints,
    load,
    load_at,
    positive_part,
    spread,
    store,
    store_at,
)  # fmt: skip

BLOCK = 6 if REGISTER_LANES == 16 else 3  # neurons whose sums fill the registers


@contextmanager
def _short_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop of at least one round that LLVM leaves as it is: unrolling costs more than it saves on a few inputs."""
    before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(count.type)
    yield index
    following = builder.add(index, count.type(1))
    index.add_incoming(count.type(0), before)
    index.add_incoming(following, builder.block)
    rolled = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    hints = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    hints.operands = hints, rolled  # LLVM wants a loop's hints to start with themselves
    builder.cbranch(builder.icmp_signed("<", following, count), body, after).set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


def _block(neurons: int) -> Any:
    """The weighted sums of some neurons over one tile, unrolled so that they stay in registers."""

    @intrinsic
    def weighted_sums(_: Any, weights: Any, inputs: Any, source: Any, target: Any, stride: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            weights, inputs, source, target, stride = values
            whole, parts = inputs.type, range(0, LANES, REGISTER_LANES)
            neuron_weights = [
                builder.gep(weights, [builder.mul(builder.add(inputs, whole(1)), whole(j))]) for j in range(neurons)
            ]

            def each_weight(index: Any) -> list[Any]:
                scalars = [builder.load(builder.gep(w, [index]), typ=ir.FloatType()) for w in neuron_weights]
                return [spread(builder, scalar, REGISTER_LANES) for scalar in scalars]

            sums = [[cgutils.alloca_once_value(builder, bias) for _ in parts] for bias in each_weight(inputs)]
            with _short_loop(builder, inputs) as index:
                factors = each_weight(index)
                line = builder.gep(source, [builder.mul(index, whole(LANES))])
                for k, part in enumerate(parts):
                    x = load_at(builder, line, whole(part), REGISTER_LANES)
                    for factor, slots in zip(factors, sums, strict=True):
                        builder.store(call_llvm(builder, "fmuladd", factor, x, builder.load(slots[k])), slots[k])
            for j, slots in enumerate(sums):
                line = builder.gep(target, [builder.mul(stride, whole(j))])
                for part, slot in zip(parts, slots, strict=True):
                    store_at(builder, line, whole(part), builder.load(slot))

        return types.void(weights, types.intp, source, target, types.intp), emit

    return weighted_sums


_one, _two, _three, _four, _full = map(_block, (1, 2, 3, 4, BLOCK))


@inlined
def _dense(weights: Pointer, inputs: int, neurons: int, source: Pointer, target: Pointer, stride: int) -> None:
    while neurons:
        # A lone neuron cannot keep the multiply-add units busy, so blocks avoid leaving one over.
        if neurons == BLOCK or neurons > BLOCK + 1:
            _full(weights, inputs, source, target, stride)
            done = BLOCK
        elif BLOCK > 4 and neurons >= 4 and neurons != 5:
            _four(weights, inputs, source, target, stride)
            done = 4
        elif BLOCK > 4 and neurons >= 3:
            _three(weights, inputs, source, target, stride)
            done = 3
        elif neurons > 1:
            _two(weights, inputs, source, target, stride)
            done = 2
        else:
            _one(weights, inputs, source, target, stride)
            done = 1
        weights, target = advance(weights, done * (inputs + 1)), advance(target, done * stride)
        neurons -= done


@inlined
def _activate(units: Pointer, size: int, activation: int) -> None:
    if activation == TANH:
        for i in range(0, size, LANES):
            store(units, i, tanh(load(units, i)))
    elif activation == RELU:
        for i in range(0, size, LANES):
            store(units, i, positive_part(load(units, i)))
    else:
        for i in range(0, size, LANES):
            store(units, i, sigmoid(load(units, i)))


@inlined
def forward_in_place(problem: Record, weights: Pointer, tiles: Pointer, first: int, end: int, skip: int) -> None:
    """Fills problem.outputs for tiles first to end - 1, leaving out the first `skip` output neurons."""
    sizes = ints(problem.sizes)
    while first < end:
        chunk = min(CHUNK, end - first)
        source, source_step = advance(tiles, first * problem.tile_size), problem.tile_size
        layer_weights, target = weights, floats(problem.units)
        for layer in range(problem.layers):
            inputs, neurons = sizes[layer], sizes[layer + 1]
            hidden = layer < problem.layers - 1
            target_step, stride = neurons * LANES, LANES
            if not hidden:
                target_step, stride = LANES, problem.stride
                target = advance(floats(problem.outputs), skip * stride + first * LANES)
                layer_weights = advance(layer_weights, skip * (inputs + 1))
                neurons -= skip
            for t in range(chunk):
                tile = advance(source, t * source_step)
                _dense(layer_weights, inputs, neurons, tile, advance(target, t * target_step), stride)
            if hidden:
                _activate(target, chunk * target_step, problem.activation)
            layer_weights = advance(layer_weights, (inputs + 1) * neurons)
            source, source_step, target = target, target_step, advance(target, CHUNK * target_step)
        first += chunk


@inner
def forward(problem: Record, weights: Pointer, tiles: Pointer, first: int, end: int, skip: int) -> None:
    """The copy that callers share. Only those that pass a single tile gain from one of their own."""
    forward_in_place(problem, weights, tiles, first, end, skip)
