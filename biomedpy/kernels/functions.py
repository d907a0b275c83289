"""Activations, exp and log on vectors, from arithmetic alone, so that they round alike everywhere."""

from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.simd import Vector, bits_of, clip, fma, from_bits, maximum, to_floats, where

ACTIVATIONS = ("sigmoid", "tanh", "relu")
SIGMOID, TANH, RELU = range(3)

# tanh(x) = x P(x²) / Q(x²): a minimax fit on ±7, within 1.2e-6 everywhere. P's leading coefficient is 1.
_TANH_RANGE = 7.0
_P0, _P1, _P2 = 254452.53125, 31303.3359375, 579.3868408203125
_Q0, _Q1, _Q2, _Q3 = 254453.640625, 116117.4375, 5361.88671875, 36.22154998779297

_LN_2 = 0.6931471805599453
_LOG2_E = 1.4426950408889634
_LOWEST_EXPONENT = -60.0  # well above the slow subnormal numbers

# Of float32.
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # adding it leaves the nearest whole number in the sum's low bits
_BITS_OF_ROOT_HALF = 0x3F3504F3


@inlined
def tanh(x: Vector) -> Vector:
    x = clip(x, _TANH_RANGE)
    square = x * x
    numerator = x * fma(fma(square + _P2, square, _P1), square, _P0)
    denominator = fma(fma(fma(square, _Q3, _Q2), square, _Q1), square, _Q0)
    return numerator / denominator


@inlined
def sigmoid(x: Vector) -> Vector:
    """(1 + tanh(x / 2)) / 2, with both halvings folded into the coefficients."""
    x = clip(x, 2 * _TANH_RANGE)
    square = x * x
    numerator = x * fma(fma(square + 4 * _P2, square, 16 * _P1), square, 64 * _P0)
    denominator = fma(fma(fma(square, 4 * _Q3, 16 * _Q2), square, 64 * _Q1), square, 256 * _Q0)
    return numerator / denominator + 0.5


@inlined
def derivative(value: Vector, activation: int) -> Vector:
    """Of an activation, from the value that it gave."""
    if activation == RELU:
        return where(value > 0.0, 1.0, 0.0)
    return (1.0 - value) * (1.0 + value if activation == TANH else value)


@inlined
def exp(x: Vector) -> Vector:
    """For x <= 0, as 2^whole * 2^fraction with the fraction within ±½. It levels off at 2^-60."""
    exponent = maximum(_LOWEST_EXPONENT, x * _LOG2_E)
    shifted = exponent + _ROUNDER
    fraction = exponent - (shifted - _ROUNDER)
    # Taylor's series of 2^fraction, whose coefficients are (ln 2)^k / k!, by Horner's rule.
    series = fma(fraction, 1.5403530e-4, 1.3333558e-3)
    series = fma(series, fraction, 9.6181291e-3)
    series = fma(series, fraction, 5.5504109e-2)
    series = fma(series, fraction, 0.24022651)
    series = fma(series, fraction, 0.69314718)
    series = fma(series, fraction, 1.0)
    two_to_the_whole = from_bits((bits_of(shifted) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    return series * two_to_the_whole


@inlined
def log(x: Vector) -> Vector:
    """For x >= 1, as exponent * ln 2 + ln mantissa with the mantissa between √½ and √2."""
    exponent = (bits_of(x) - _BITS_OF_ROOT_HALF) >> _MANTISSA_BITS
    mantissa = from_bits(bits_of(x) - (exponent << _MANTISSA_BITS))
    # ln mantissa = 2 artanh s = 2 (s + s³/3 + s⁵/5 + s⁷/7 + ...)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    log_mantissa = s * fma(fma(fma(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(to_floats(exponent), _LN_2, log_mantissa)
