"""Activations, exp and log on vectors, from arithmetic alone, so that they round alike everywhere."""

from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.simd import Vector, bits_of, fma, from_bits, limit, maximum, to_floats, where

ACTIVATIONS = ("sigmoid", "tanh", "relu")
SIGMOID, TANH, RELU = range(3)

# tanh(x) = x P(x²) / Q(x²): a minimax fit on ±7, within 1.2e-6 everywhere. P's leading coefficient is 1.
_P0, _P1, _P2 = 254452.53125, 31303.3359375, 579.3868408203125
_Q0, _Q1, _Q2, _Q3 = 254453.640625, 116117.4375, 5361.88671875, 36.22154998779297


@inlined
def tanh(x: Vector) -> Vector:
    x = limit(x, 7.0)
    u = x * x
    return x * fma(fma(u + _P2, u, _P1), u, _P0) / fma(fma(fma(u, _Q3, _Q2), u, _Q1), u, _Q0)


@inlined
def sigmoid(x: Vector) -> Vector:
    """(1 + tanh(x / 2)) / 2, with both halvings folded into the coefficients."""
    x = limit(x, 14.0)
    u = x * x
    numerator = x * fma(fma(u + 4 * _P2, u, 16 * _P1), u, 64 * _P0)
    return numerator / fma(fma(fma(u, 4 * _Q3, 16 * _Q2), u, 64 * _Q1), u, 256 * _Q0) + 0.5


@inlined
def squash(x: Vector, activation: int) -> Vector:
    """An output neuron's activation."""
    return tanh(x) if activation == TANH else sigmoid(x)


@inlined
def slope(unit: Vector, activation: int) -> Vector:
    """The activation's derivative, from its value."""
    if activation == RELU:
        return where(unit > 0.0, 1.0, 0.0)
    return (1.0 - unit) * (1.0 + unit if activation == TANH else unit)


@inlined
def exp(x: Vector) -> Vector:
    """For x <= 0. It levels off at 2^-60, well above the slow subnormal numbers."""
    twos = maximum(-60.0, x * 1.4426950408889634)
    shifted = twos + 12582912.0  # 1.5 x 2^23: the sum's low bits are the nearest whole number
    f = twos - (shifted - 12582912.0)
    series = fma(fma(fma(f, 1.5403530e-4, 1.3333558e-3), f, 9.6181291e-3), f, 5.5504109e-2)
    series = fma(fma(fma(series, f, 0.24022651), f, 0.69314718), f, 1.0)
    return series * from_bits((bits_of(shifted) + 127) << 23)


@inlined
def log(x: Vector) -> Vector:
    """For x >= 1."""
    twos = (bits_of(x) - 0x3F3504F3) >> 23  # leaves a mantissa between √½ and √2
    mantissa = from_bits(bits_of(x) - (twos << 23))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    u = s * s
    return fma(to_floats(twos), 0.6931471805599453, s * fma(fma(fma(u, 2 / 7, 2 / 5), u, 2 / 3), u, 2.0))
