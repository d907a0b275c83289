"""A stable sort in linear time: by radix, from the least significant byte."""

from biomedpy.kernels.compiling import inner
from biomedpy.kernels.memory import Address
from biomedpy.kernels.simd import LANES, Pointer, advance, bits_of, ints, load, store

_DIGIT_BITS = 8
_DIGITS = 2**_DIGIT_BITS
_SIGN_BIT = 0x80000000


@inner
def sort_order(values: Pointer, size: int, scratch: Address) -> Pointer:
    """The indices that sort the values. They lie in `scratch`, which holds 3 x padded(size) + 256 words."""
    room = (size + LANES - 1) // LANES * LANES
    order = ints(scratch)
    next_order = advance(order, room)
    keys = advance(order, 2 * room)
    places = advance(order, 3 * room)  # (digit,) how many keys have it, and then where the next of them goes

    # Flipping all bits of a negative float, and the sign of any other, gives unsigned words in the floats' order.
    for i in range(0, size, LANES):
        bits = bits_of(load(values, i))
        ones_if_negative = 0 - (bits >> 31)
        store(keys, i, bits ^ (ones_if_negative | _SIGN_BIT))
    for i in range(size):
        order[i] = i

    for shift in range(0, 32, _DIGIT_BITS):
        for digit in range(_DIGITS):
            places[digit] = 0
        for i in range(size):
            places[(keys[i] >> shift) & (_DIGITS - 1)] += 1
        start = 0
        for digit in range(_DIGITS):
            count = places[digit]
            places[digit] = start
            start += count
        for i in range(size):
            digit = (keys[order[i]] >> shift) & (_DIGITS - 1)
            next_order[places[digit]] = order[i]
            places[digit] += 1
        order, next_order = next_order, order
    return order
