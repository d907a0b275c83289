"""Vectors and pointers for numba.

A vector has 32 lanes on every processor. LLVM spreads it over two AVX-512, four AVX2 or eight NEON
registers, so one source serves all three and every sum is taken in the same order.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
HALF = LANES // 2
WINDOW = 8  # the lanes of a short vector

# For annotations: these exist only inside compiled code.
Vector = Any
Pointer = Any

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"{element}x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = {types.float32: _FLOAT, types.uint32: _INT, types.boolean: ir.IntType(1)}[kind.element]
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


FLOATS, _WORDS, _MASK = _VectorType(types.float32), _VectorType(types.uint32), _VectorType(types.boolean)


def spread(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)([0] * lanes))


def call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    function = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function, f"llvm.{name}.v{kind.count}f32"), vectors
    )


def _slice(builder: Any, vector: Any, start: int, count: int) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, count)(list(range(start, start + count))))


def _as_vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Scalars among the operands take the type of the first vector that is not a mask."""
    like = next((kind for kind in kinds if isinstance(kind, _VectorType) and kind.element != types.boolean), FLOATS)
    return [
        value
        if isinstance(kind, _VectorType)
        else spread(builder, context.cast(builder, value, kind, like.element), like.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _lanewise(result: Any, emit: Callable[..., Any], arity: int = 1) -> Any:
    """An intrinsic that calls `emit(builder, *vectors)`."""

    def typed(*kinds: Any) -> Any:
        return result(*kinds), lambda c, b, signature, values: emit(b, *_as_vectors(c, b, signature.args, values))

    return intrinsic([lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)][arity - 1])


def _operator(symbols: list[Any], on_floats: str, on_words: str = "") -> None:
    comparing = on_floats in ("<", "<=", ">", "==")

    def typer(a: Any, b: Any) -> Any:
        like = a if isinstance(a, _VectorType) else b
        if isinstance(like, _VectorType):
            return _VectorType(types.boolean, like.lanes) if comparing else like

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = _as_vectors(context, builder, signature.args, values)
        if comparing:
            return builder.fcmp_ordered(on_floats, a, b)
        return getattr(builder, on_floats if a.type.element == _FLOAT else on_words)(a, b)

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        for kinds in [(_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)]:
            lower_builtin(symbol, *kinds)(lower)


_operator([operator.add, operator.iadd], "fadd", "add")
_operator([operator.sub, operator.isub], "fsub", "sub")
_operator([operator.mul, operator.imul], "fmul", "mul")
_operator([operator.truediv], "fdiv")
_operator([operator.xor], "", "xor")
_operator([operator.and_], "", "and_")
_operator([operator.or_], "", "or_")
_operator([operator.lshift], "", "shl")
_operator([operator.rshift], "", "lshr")
_operator([operator.lt], "<")
_operator([operator.le], "<=")
_operator([operator.gt], ">")
_operator([operator.eq], "==")

_IR_FLOATS, _IR_WORDS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)

splat = _lanewise(FLOATS, lambda b, x: x)
fma = _lanewise(FLOATS, lambda b, *xs: call_llvm(b, "fmuladd", *xs), 3)
sqrt = _lanewise(FLOATS, lambda b, x: call_llvm(b, "sqrt", x))
minimum = _lanewise(FLOATS, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), 2)
maximum = _lanewise(FLOATS, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), 2)
where = _lanewise(FLOATS, lambda b, mask, x, y: b.select(mask, x, y), 3)
ones_where = _lanewise(_WORDS, lambda b, mask: b.zext(mask, _IR_WORDS))
truncate = _lanewise(_WORDS, lambda b, x: b.fptosi(x, _IR_WORDS))
to_floats = _lanewise(FLOATS, lambda b, signed: b.sitofp(signed, _IR_FLOATS))
bits_of = _lanewise(_WORDS, lambda b, x: b.bitcast(x, _IR_WORDS))
from_bits = _lanewise(FLOATS, lambda b, words: b.bitcast(words, _IR_FLOATS))


def _emit_limit(builder: Any, x: Any, bound: Any) -> Any:
    # Integer minima, as they leave the multiply-add units free: the signed caps positives, the unsigned negatives.
    x, high, low = (builder.bitcast(v, _IR_WORDS) for v in (x, bound, builder.fneg(bound)))
    x = builder.select(builder.icmp_signed("<", x, high), x, high)
    return builder.bitcast(builder.select(builder.icmp_unsigned("<", x, low), x, low), _IR_FLOATS)


def _emit_positive_part(builder: Any, x: Any) -> Any:
    # On integers again: LLVM would turn a float comparison into masked stores, which are slow on AMD's processors.
    bits, zero = builder.bitcast(x, _IR_WORDS), _IR_WORDS([0] * LANES)
    return builder.bitcast(builder.select(builder.icmp_signed(">", bits, zero), bits, zero), _IR_FLOATS)


limit = _lanewise(FLOATS, _emit_limit, 2)  # clips to ±bound
positive_part = _lanewise(FLOATS, _emit_positive_part)


def _halving(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            vector = combine(builder, _slice(builder, vector, 0, half), _slice(builder, vector, half, half))
        return builder.extract_element(vector, _INT(0))

    return emit


_emit_total = _halving(lambda b, x, y: b.fadd(x, y))
total = _lanewise(types.float32, _emit_total)
word_total = _lanewise(types.int64, lambda b, x: b.zext(_halving(ir.IRBuilder.add)(b, x), ir.IntType(64)))
least = _lanewise(types.float32, _halving(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y)))
greatest = _lanewise(types.float32, _halving(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y)))
count = _lanewise(
    types.int64, lambda b, mask: b.ctpop(b.zext(b.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64)))
)


@intrinsic
def lane_numbers(_: Any) -> Any:
    return _WORDS(), lambda *_: _IR_WORDS(list(range(LANES)))


@intrinsic
def first_lanes(_: Any, how_many: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("<", _IR_WORDS(list(range(LANES))), spread(builder, values[0]))

    return _MASK(types.int32), emit


def _pointer_maker(element: Any) -> Any:
    @intrinsic
    def pointer(_: Any, address: Any) -> Any:
        kind = types.CPointer(element)
        return kind(types.intp), lambda c, builder, s, values: builder.inttoptr(values[0], c.get_value_type(kind))

    return pointer


floats, ints, doubles = map(_pointer_maker, (types.float32, types.int32, types.float64))


@intrinsic
def advance(_: Any, pointer: Any, elements: Any) -> Any:
    return pointer(pointer, types.intp), lambda c, builder, s, values: builder.gep(values[0], [values[1]])


@intrinsic
def is_set(_: Any, address: Any) -> Any:
    """Reads a flag that another thread may write, afresh each time."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag = builder.load_atomic(builder.inttoptr(values[0], _INT.as_pointer()), "monotonic", 4, typ=_INT)
        return builder.icmp_signed("!=", flag, _INT(0))

    return types.boolean(types.intp), emit


def load_at(builder: Any, pointer: Any, index: Any, lanes: int) -> Any:
    kind = ir.VectorType(_FLOAT, lanes)
    return builder.load(builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer()), align=4, typ=kind)


def store_at(builder: Any, pointer: Any, index: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(pointer, [index]), vector.type.as_pointer()), align=4)


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(_: Any, pointer: Any, index: Any) -> Any:
        return _VectorType(types.float32, lanes)(pointer, types.intp), lambda c, b, s, values: load_at(
            b, values[0], values[1], lanes
        )

    return load


load, load_window = _loader(LANES), _loader(WINDOW)


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    return types.void(pointer, types.intp, vector), lambda c, builder, s, values: store_at(builder, *values)


@intrinsic
def add_products(_: Any, sums: Any, index: Any, a: Any, b: Any) -> Any:
    """Adds a x b to HALF running sums in memory: half the loads and stores of a whole vector of sums."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        running = load_at(builder, values[0], values[1], HALF)
        for start in (0, HALF):
            running = call_llvm(builder, "fmuladd", *(_slice(builder, v, start, HALF) for v in values[2:]), running)
        store_at(builder, values[0], values[1], running)

    return types.void(sums, types.intp, FLOATS, FLOATS), emit


@intrinsic
def products_total(_: Any, sums: Any, index: Any) -> Any:
    return types.float32(sums, types.intp), lambda c, b, s, values: _emit_total(
        b, load_at(b, values[0], values[1], HALF)
    )
