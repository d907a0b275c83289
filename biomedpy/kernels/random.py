"""Random numbers as hashes of a key and a position. With no serial state, they vectorise."""

import numpy as np

from biomedpy.kernels.compiling import inlined
from biomedpy.kernels.simd import LANES, Pointer, Vector, lane_numbers, store, to_floats

# The golden ratio's fraction, in 64 and in 32 bits. Its multiples spread evenly.
_GOLDEN_64 = np.uint64(0x9E3779B97F4A7C15)
_GOLDEN_32 = 0x9E3779B1

UNIT = 2.0**-31  # scales `signed_words` to ±1


@inlined
def key_for(seed: int, position: int) -> np.uint64:
    """The key of one draw in a stream: SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = np.uint64(seed) + np.uint64(position + 1) * _GOLDEN_64
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def integer_below(key: np.uint64, end: int) -> np.int64:
    """Uniform from 0 to end - 1."""
    high_bits = key >> np.uint64(32)
    return np.int64((high_bits * np.uint64(end)) >> np.uint64(32))


@inlined
def words(key: np.uint64, start: int) -> Vector:
    """32 random bits for each position from `start`: Wellons's hash lowbias32, with half of the key in each round."""
    x = lane_numbers() * _GOLDEN_32 + np.uint32(np.uint64(start * _GOLDEN_32) + key)
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15) ^ np.uint32(key >> np.uint64(32))) * 0x846CA68B
    return x ^ (x >> 16)


@inlined
def signed_words(key: np.uint64, start: int) -> Vector:
    """Uniform within ±2^31. Callers fold UNIT into their own factor, which saves a multiplication."""
    return to_floats(words(key, start))


@inlined
def fill_uniform(target: Pointer, size: int, key: np.uint64, half_width: float) -> None:
    for i in range(0, size, LANES):
        store(target, i, signed_words(key, i) * (half_width * UNIT))
