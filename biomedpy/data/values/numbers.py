"""Numbers as people write them: 1.5, 1,5, 1,234.5, 1.234,5, 1 234, 12% and <0.5."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_FLOAT = pa.float64()
_FIRST, _LAST = pa.scalar("+"), pa.scalar(":")  # signs, the point and the digits lie between
_EXPONENT = r"([eE][+-]?\d+)?"
_PLAIN = rf"^[+-]?(\d+\.?\d*|\.\d+){_EXPONENT}$"
_WITH_POINT = rf"^[+-]?((\d+\.?\d*|\.\d+){_EXPONENT}|[1-9]\d{{0,2}}(,\d\d)*(,\d{{3}})+(\.\d+)?|(?i:inf|infinity))$"
_WITH_COMMA = rf"^[+-]?((\d+|\d*,\d+){_EXPONENT}|[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?|(?i:inf|infinity))$"
_DECIMAL_COMMA = re.compile(r"^[+-]?\d*,(\d\d?|\d{4,})$|^-?0,\d+$")
_GAP = "[ '\u2019\u00a0\u2009\u202f]"
_SPACED = rf"^[+-]?[1-9]\d{{0,2}}({_GAP}\d{{3}})+([.,]\d+)?$"
_BOUND = "^([<>]=?|[\u2264\u2265]) *"
_PERCENT = "[ \u00a0\u202f]*%$"


@dataclass(frozen=True)
class Readings:
    """Each cell's value if the decimal mark is a point, and if it is a comma: NaN where it is then no number."""

    point: NDArray[np.float64]
    comma: NDArray[np.float64]
    bounded: NDArray[np.bool_]  # such as <0.5, whose value is the limit
    percent: NDArray[np.bool_]  # such as 12%, whose value is 0.12, as a spreadsheet stores it

    @property
    def ambiguous(self) -> NDArray[np.bool_]:
        """Such as 1,234, which is a number either way."""
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, proof in ((".", point & ~comma), (",", comma & ~point)) if proof.any()}


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def read_plain(text: pa.Array) -> NDArray[np.float64]:
    """Only numbers as programs write them, which is quick. The rest is NaN."""
    likely = pc.and_(pc.greater_equal(text, _FIRST), pc.less(text, _LAST)).to_numpy(zero_copy_only=False)
    try:
        if len(text) > 1000:
            _cast(text[:20], likely[:20])  # a failure costs far more than a success, so fail early
        return _cast(text, likely)
    except pa.ArrowInvalid:
        return _cast(text, matches(text, _PLAIN))


def with_decimal_points(text: pa.Array) -> pa.Array | None:
    """For `read_plain`, if the cells have no point, and the first few rule out commas between thousands."""
    first = text[:20].to_pylist()
    if not any("," in cell and _DECIMAL_COMMA.search(cell) for cell in first):
        return None
    return None if pc.any(pc.match_substring(text, ".")).as_py() else pc.replace_substring(text, ",", ".")


def read_both_ways(text: pa.Array, stored: NDArray[np.float64] | None = None) -> Readings:
    """A cell that is `stored` as a number, and not as text, has one reading."""
    bounded = percent = np.zeros(len(text), dtype=bool)
    if matches(text, "[^0-9.,+-]").any():
        bounded, percent = matches(text, _BOUND), matches(text, "%$")
        text = pc.if_else(matches(text, "[\uff10-\uff19]"), pc.utf8_normalize(text, "NFKC"), text)  # full-width digits
        text = pc.replace_substring_regex(text, f"{_BOUND}|{_PERCENT}|^'|'$", "")
        text = pc.replace_substring_regex(text, "^[\u2212\u2013]", "-")
        text = pc.if_else(matches(text, _SPACED), pc.replace_substring_regex(text, _GAP, ""), text)
    point = _cast(pc.replace_substring(text, ",", ""), matches(text, _WITH_POINT))
    comma = _cast(pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."), matches(text, _WITH_COMMA))
    if stored is not None:
        comma = np.where(np.isnan(stored), comma, stored)
    is_number = ~(np.isnan(point) & np.isnan(comma))
    scale = np.where(percent, 100, 1)
    return Readings(point / scale, comma / scale, bounded & is_number, percent & is_number)


def _cast(text: pa.Array, valid: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The other cells become nulls, and so NaN. That needs no copy of the text."""
    _, offsets, content = text.buffers()
    offsets = offsets.slice(text.offset * (8 if pa.types.is_large_string(text.type) else 4))
    mask = pa.py_buffer(np.packbits(valid, bitorder="little"))
    masked = pa.Array.from_buffers(text.type, len(text), [mask, offsets, content])
    return pc.cast(masked, _FLOAT).to_numpy(zero_copy_only=False, writable=True)
