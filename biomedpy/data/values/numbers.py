"""Numbers as people write them: 1.5, 1,5, 1,234.5, 1.234,5, 1 234, 12% and <0.5."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_EXPONENT = r"([eE][+-]?\d+)?"
_INFINITY = "(?i:inf|infinity)"
_DECIMAL_POINT = rf"(\d+\.?\d*|\.\d+){_EXPONENT}"
_DECIMAL_COMMA = rf"(\d+|\d*,\d+){_EXPONENT}"
_THOUSANDS_COMMAS = r"[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?"  # also India's 1,23,456
_THOUSANDS_POINTS = r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_THOUSANDS_SPACE = "[ '\u2019\u00a0\u2009\u202f]"  # or Switzerland's apostrophe

# Patterns for a whole cell.
_PLAIN = rf"^[+-]?{_DECIMAL_POINT}$"
_WITH_POINT = rf"^[+-]?({_DECIMAL_POINT}|{_THOUSANDS_COMMAS}|{_INFINITY})$"
_WITH_COMMA = rf"^[+-]?({_DECIMAL_COMMA}|{_THOUSANDS_POINTS}|{_INFINITY})$"
_WITH_SPACES = rf"^[+-]?[1-9]\d{{0,2}}({_THOUSANDS_SPACE}\d{{3}})+([.,]\d+)?$"
_CERTAIN_DECIMAL_COMMA = re.compile(r"^[+-]?\d*,(\d\d?|\d{4,})$|^-?0,\d+$")

# Patterns for what stands around or in a number.
_LIMIT_SIGN = "^([<>]=?|[\u2264\u2265]) *"
_PERCENT_SIGN = "[ \u00a0\u202f]*%$"
_OUTER_APOSTROPHE = "^'|'$"
_TYPESET_MINUS = "^[\u2212\u2013]"
_FULL_WIDTH_DIGIT = "[\uff10-\uff19]"

# In ASCII, the signs, the point and the digits lie from the first of these up to the second.
_BEFORE_NUMBERS = pa.scalar("+")
_AFTER_NUMBERS = pa.scalar(":")
_SAMPLE_CELLS = 20  # at a column's top, that are tried first
_LONG_COLUMN = 1000  # cells


@dataclass(frozen=True)
class Readings:
    """Each cell's value if the decimal mark is a point, and if it is a comma: NaN where it is then no number."""

    point: NDArray[np.float64]
    comma: NDArray[np.float64]
    bounded: NDArray[np.bool_]  # such as <0.5, whose value is the limit
    percent: NDArray[np.bool_]  # such as 12%, whose value is 0.12, as a spreadsheet stores it

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """Such as 1,234, which is a different number either way."""
        return (self.point < self.comma) | (self.point > self.comma)  # unlike !=, false for NaN

    @property
    def unreadable(self) -> NDArray[np.bool_]:
        return np.isnan(self.point) & np.isnan(self.comma)

    @property
    def proven_marks(self) -> set[str]:
        """The decimal marks without which some cell is no number."""
        needs_comma = np.isnan(self.point)
        needs_point = np.isnan(self.comma)
        marks = set()
        if (needs_point & ~needs_comma).any():
            marks.add(".")
        if (needs_comma & ~needs_point).any():
            marks.add(",")
        return marks


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold the pattern, anywhere unless it is anchored."""
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def read_plain(text: pa.Array) -> NDArray[np.float64]:
    """Only numbers as programs write them, which is quick. The rest is NaN."""
    starts_like_number = pc.and_(pc.greater_equal(text, _BEFORE_NUMBERS), pc.less(text, _AFTER_NUMBERS))
    likely = starts_like_number.to_numpy(zero_copy_only=False)
    try:
        if len(text) > _LONG_COLUMN:  # a failure costs far more than a success, so fail early
            _cast(text[:_SAMPLE_CELLS], likely[:_SAMPLE_CELLS])
        return _cast(text, likely)
    except pa.ArrowInvalid:
        return _cast(text, matches(text, _PLAIN))


def with_decimal_points(text: pa.Array) -> pa.Array | None:
    """Points for the commas, if no cell has a point and the first few rule out commas between thousands."""
    sample = text[:_SAMPLE_CELLS].to_pylist()
    if not any("," in cell and _CERTAIN_DECIMAL_COMMA.search(cell) for cell in sample):
        return None
    if pc.any(pc.match_substring(text, ".")).as_py():
        return None
    return pc.replace_substring(text, ",", ".")


def read_both_ways(text: pa.Array, stored: NDArray[np.float64] | None = None) -> Readings:
    """A cell that is `stored` as a number, and not as text, has one reading."""
    bounded = np.zeros(len(text), dtype=bool)
    percent = np.zeros(len(text), dtype=bool)
    if matches(text, "[^0-9.,+-]").any():
        bounded = matches(text, _LIMIT_SIGN)
        percent = matches(text, "%$")
        text = _bare_numbers(text)

    without_commas = pc.replace_substring(text, ",", "")
    point = _cast(without_commas, matches(text, _WITH_POINT))
    without_points = pc.replace_substring(text, ".", "")
    comma = _cast(pc.replace_substring(without_points, ",", "."), matches(text, _WITH_COMMA))
    if stored is not None:
        comma = np.where(np.isnan(stored), comma, stored)

    is_number = ~(np.isnan(point) & np.isnan(comma))
    scale = np.where(percent, 100, 1)
    return Readings(point / scale, comma / scale, bounded & is_number, percent & is_number)


def _bare_numbers(text: pa.Array) -> pa.Array:
    """In ASCII, without signs around them or spaces between their thousands."""
    text = pc.if_else(matches(text, _FULL_WIDTH_DIGIT), pc.utf8_normalize(text, "NFKC"), text)
    text = pc.replace_substring_regex(text, f"{_LIMIT_SIGN}|{_PERCENT_SIGN}|{_OUTER_APOSTROPHE}", "")
    text = pc.replace_substring_regex(text, _TYPESET_MINUS, "-")
    return pc.if_else(matches(text, _WITH_SPACES), pc.replace_substring_regex(text, _THOUSANDS_SPACE, ""), text)


def _cast(text: pa.Array, valid: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The `valid` cells as numbers. A new mask on the same buffers makes the rest null, and so NaN, with no copy."""
    _, offsets, content = text.buffers()
    offset_bytes = 8 if pa.types.is_large_string(text.type) else 4
    offsets = offsets.slice(text.offset * offset_bytes)  # the text may be a slice of a longer array
    mask = pa.py_buffer(np.packbits(valid, bitorder="little"))
    masked = pa.Array.from_buffers(text.type, len(text), [mask, offsets, content])
    return pc.cast(masked, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
