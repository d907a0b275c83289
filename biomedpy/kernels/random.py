"""Random numbers as hashes of a key and a position. With no serial state, they vectorise."""

import numpy as np

from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.simd import LANES, Pointer, Vector, lane_numbers, store, to_floats


@inlined
def key_for(seed: int, position: int) -> np.uint64:
    """The key of one draw in a stream: SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = np.uint64(seed) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def below(key: np.uint64, end: int) -> np.int64:
    """A whole number from 0 to end - 1."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(end)) >> np.uint64(32))


@inlined
def words(key: np.uint64, start: int) -> Vector:
    """32 random bits for each position from `start`."""
    x = lane_numbers() * 0x9E3779B1 + np.uint32(np.uint64(start * 0x9E3779B1) + key)
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15) ^ np.uint32(key >> np.uint64(32))) * 0x846CA68B
    return x ^ (x >> 16)


@inlined
def signed_words(key: np.uint64, start: int) -> Vector:
    """Uniform in ±2^31: multiply by reach x UNIT."""
    return to_floats(words(key, start))


UNIT = 2.0**-31


@inlined
def fill_uniform(target: Pointer, size: int, key: np.uint64, reach: float) -> None:
    for i in range(0, size, LANES):
        store(target, i, signed_words(key, i) * (reach * UNIT))
