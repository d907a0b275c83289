"""Numbers as laboratories and registries write them: 5.4 H, 90+, 1:40, and 5 mg."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.values.numbers import matches

_LIMIT = "(?:[<>]=?|[\u2264\u2265])? *"
_NUMBER = rf"({_LIMIT}[+-]?[\d.,]*\d)"
_HIGH, _LOW, _OTHER = "(?i:hh?|hi|high)|\u2191+", "(?i:ll?|lo|low)|\u2193+", r"N|[*!]+"
_TITRE = rf"^({_LIMIT})1 ?[:/] ?([1-9]\d*)$"
_PLUS = r"^([\d.,]*\d) ?\+$"
_WITH_UNIT = rf"^(?P<number>{_NUMBER[1:]} *(?P<unit>[^\d\s.,:/+%eE-].*)$"


def _flagged(flags: str) -> str:
    return rf"^{_NUMBER} *[(\[]?(?:{flags})[)\]]?[*!]?$"


@dataclass(frozen=True)
class Marks:
    """What stands around a column's numbers."""

    text: pa.Array  # without them
    flagged: NDArray[np.bool_]  # such as 5.4 H
    direction: NDArray[np.int8]  # of a flag: 1 for high, -1 for low
    plus: NDArray[np.bool_]  # such as 90+
    rewritten: NDArray[np.bool_]  # a titre, or a number with the column's unit

    def implausible(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Marks that the other values contradict: L may be litres, and 2+ a grade."""
        usual = values[(self.direction == 0) & ~self.plus & ~np.isnan(values)]
        if not len(usual):
            return self.flagged | self.plus
        flags_fit = not (self.direction * (values - np.median(usual)) < 0).any()
        tops = np.unique(values[self.plus])
        top_fits = len(tops) == 1 and tops[0] >= usual.max()
        return (self.flagged & (not flags_fit)) | (self.plus & (not top_fits))


def find_marks(text: pa.Array, is_numeric: bool, has_unit: bool) -> Marks:
    """`is_numeric` if the column is known to be, and `has_unit` if a unit that most cells share may be left off."""
    nowhere = np.zeros(len(text), dtype=bool)
    if not matches(text, r"\d *[^\d.,]").any():
        return Marks(text, nowhere, nowhere.astype(np.int8), nowhere, nowhere)
    text, rewritten = _without_titres(text, is_numeric)
    if has_unit and not rewritten.any():
        text, rewritten = _without_unit(text)
    high, low, other, plus = (matches(text, form) for form in (*map(_flagged, (_HIGH, _LOW, _OTHER)), _PLUS))
    for form, rows in (_flagged(f"{_HIGH}|{_LOW}|{_OTHER}"), high | low | other), (_PLUS, plus):
        text = pc.replace_substring_regex(text, form, r"\1") if rows.any() else text
    return Marks(text, high | low | other, high.astype(np.int8) - low, plus, rewritten)


def _without_titres(text: pa.Array, is_numeric: bool) -> tuple[pa.Array, NDArray[np.bool_]]:
    """1:40 is a time beside 2:15, 1:2 a ratio, and 1/20 a date. Dilutions are many, and double or pass 59."""
    titres = matches(text, _TITRE)
    if titres.any() and (titres == matches(text, r"\d ?[:/] ?\d")).all():
        steps = sorted(map(float, pc.replace_substring_regex(text.filter(titres), _TITRE, r"\2").unique().to_pylist()))
        multiply = all(later % earlier == 0 for earlier, later in pairwise(steps))
        slashed = matches(text, "/").any()
        are_dilutions = (multiply and steps[-1] >= (32 if slashed else 8)) or (steps[-1] >= 60 and not slashed)
        if is_numeric or (len(steps) > 2 and are_dilutions):
            return pc.replace_substring_regex(text, _TITRE, r"\1\2"), titres
    return text, np.zeros(len(text), dtype=bool)


def _without_unit(text: pa.Array) -> tuple[pa.Array, NDArray[np.bool_]]:
    parts = pc.extract_regex(text, _WITH_UNIT)
    rows = parts.is_valid().to_numpy(zero_copy_only=False)
    units = pc.utf8_lower(parts.field("unit").filter(rows)).unique()
    if len(units) == 1 and 2 * rows.sum() > matches(text, r"\d").sum():
        return pc.if_else(rows, parts.field("number"), text), rows
    return text, np.zeros(len(text), dtype=bool)
