"""The memory that kernels work on, and the records that tell them where it is.

Kernels take one record by reference and follow its addresses: a call costs a few cycles, where a dozen
arrays would cost a hundred. The Python object that made a record owns the memory, and must outlive the call.
"""

import ctypes
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from biomedpy.kernels.vector_type import LANES

Record = Any  # an element of a structured array
Address = int

WORD_BYTES = 4  # of a float32 or an int32
_CACHE_LINE_BYTES = 64


def record_type(fields: type) -> np.dtype[Any]:
    """From a NamedTuple's annotations. Whatever is not a float is a whole number."""
    hints = get_type_hints(fields)
    return np.dtype([(name, np.float64 if hint is float else np.int64) for name, hint in hints.items()], align=True)


def new_record(fields: tuple[Any, ...], dtype: np.dtype[Any]) -> Record:
    return np.array([fields], dtype)[0]


def padded(size: int) -> int:
    """Rounds up to whole vectors."""
    return (size + LANES - 1) // LANES * LANES


def address(array: NDArray[Any]) -> Address:
    """A tiny trial asks twenty times, and `array.ctypes` takes five times as long as a buffer."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # read-only, strided or empty
        return array.ctypes.data


def aligned_zeros(size: int) -> NDArray[np.float32]:
    """Starts on a cache line, so that no vector load spans two."""
    memory = np.zeros(size + _CACHE_LINE_BYTES // WORD_BYTES, np.float32)
    bytes_to_next_line = -address(memory) % _CACHE_LINE_BYTES
    start = bytes_to_next_line // WORD_BYTES
    return memory[start : start + size]


def score_stride(rows: int) -> int:
    """The room for one column of scores. A class's last load may reach a vector past the last row."""
    return padded(rows) + LANES


def scratch_size(rows: int) -> int:
    """The words that ranking or sorting so many scores may need."""
    return 6 * padded(rows) + 512
