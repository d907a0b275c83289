"""A stable sort in linear time."""

from biomedpy.kernels.compiling import inner
from biomedpy.kernels.simd import LANES, Pointer, advance, bits_of, ints, load, store


@inner
def sort_order(values: Pointer, size: int, scratch: int) -> Pointer:
    """The indices that sort the values, by radix. They lie in `scratch`, which holds 3 x padded(size) + 256 words."""
    room = (size + LANES - 1) // LANES * LANES
    order = ints(scratch)
    spare, keys, counts = advance(order, room), advance(order, 2 * room), advance(order, 3 * room)
    for i in range(0, size, LANES):
        bits = bits_of(load(values, i))
        store(keys, i, bits ^ ((0 - (bits >> 31)) | 0x80000000))  # unsigned words in the floats' order
    for i in range(size):
        order[i] = i
    for shift in range(0, 32, 8):
        for digit in range(256):
            counts[digit] = 0
        for i in range(size):
            counts[(keys[i] >> shift) & 255] += 1
        start = 0
        for digit in range(256):
            start, counts[digit] = start + counts[digit], start
        for i in range(size):
            digit = (keys[order[i]] >> shift) & 255
            spare[counts[digit]] = order[i]
            counts[digit] += 1
        order, spare = spare, order
    return order
