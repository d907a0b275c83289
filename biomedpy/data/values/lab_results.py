"""Numbers as laboratories and registries write them: flagged (5.4 H), top-coded (90+), titres (1:40) and 5 mg."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy.data.values.numbers import matches

_LIMIT = "(?:[<>]=?|[\u2264\u2265])? *"  # which may stand before any of them
_NUMBER = rf"{_LIMIT}[+-]?[\d.,]*\d"
_HIGH = "(?i:hh?|hi|high)|\u2191+"
_LOW = "(?i:ll?|lo|low)|\u2193+"
_UNDIRECTED = r"N|[*!]+"
_TITRE = rf"^({_LIMIT})1 ?[:/] ?([1-9]\d*)$"
_TOP_CODED = r"^([\d.,]*\d) ?\+$"
_WITH_UNIT = rf"^(?P<number>{_NUMBER}) *(?P<unit>[^\d\s.,:/+%eE-].*)$"

_MIN_DILUTIONS = 3  # different ones, in a column of titres
_MIN_TOP_DILUTION = 8  # of a series such as 1:2, 1:4, 1:8, as against ratios
_PAST_ANY_DAY = 32  # 1/31 may be a date
_PAST_ANY_MINUTE = 60  # 1:59 may be a time


@dataclass(frozen=True)
class Marks:
    """What stands around a column's numbers."""

    text: pa.Array  # without the marks
    flagged: NDArray[np.bool_]  # such as 5.4 H
    direction: NDArray[np.int8]  # of a flag: 1 for high, -1 for low
    top_coded: NDArray[np.bool_]  # such as 90+
    rewritten: NDArray[np.bool_]  # a titre, or a number with the column's unit

    def implausible(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """The cells whose marks the other values contradict: L may be litres, and 2+ a grade."""
        unmarked = values[(self.direction == 0) & ~self.top_coded & ~np.isnan(values)]
        if not len(unmarked):
            return self.flagged | self.top_coded
        implausible = np.zeros(len(values), dtype=bool)
        is_on_wrong_side = self.direction * (values - np.median(unmarked)) < 0
        if is_on_wrong_side.any():
            implausible |= self.flagged
        tops = np.unique(values[self.top_coded])
        has_one_top_above_all = len(tops) == 1 and tops[0] >= unmarked.max()
        if not has_one_top_above_all:
            implausible |= self.top_coded
        return implausible


def find_marks(text: pa.Array, is_numeric: bool, has_unit: bool) -> Marks:
    """`is_numeric` if the column is known to be, and `has_unit` if a unit that most cells share may be left off."""
    nowhere = np.zeros(len(text), dtype=bool)
    if not matches(text, r"\d *[^\d.,]").any():  # nothing follows any number
        return Marks(text, flagged=nowhere, direction=nowhere.astype(np.int8), top_coded=nowhere, rewritten=nowhere)

    text, rewritten = _without_titres(text, is_numeric)
    if has_unit and not rewritten.any():
        text, rewritten = _without_unit(text)

    high = matches(text, _with_flag(_HIGH))
    low = matches(text, _with_flag(_LOW))
    flagged = high | low | matches(text, _with_flag(_UNDIRECTED))
    top_coded = matches(text, _TOP_CODED)
    if flagged.any():
        text = pc.replace_substring_regex(text, _with_flag(f"{_HIGH}|{_LOW}|{_UNDIRECTED}"), r"\1")
    if top_coded.any():
        text = pc.replace_substring_regex(text, _TOP_CODED, r"\1")
    direction = high.astype(np.int8) - low
    return Marks(text, flagged, direction, top_coded, rewritten)


def _with_flag(flags: str) -> str:
    """A pattern for 5.4 H, 5.4 (H) and 5.4H*, whose first group is the number."""
    return rf"^({_NUMBER}) *[(\[]?(?:{flags})[)\]]?[*!]?$"


def _without_titres(text: pa.Array, is_numeric: bool) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The text with 40 for 1:40, and the rows that changed. Beside 2:15, that is a time and stays."""
    titres = matches(text, _TITRE)
    every_ratio_is_a_titre = titres.any() and (titres == matches(text, r"\d ?[:/] ?\d")).all()
    if every_ratio_is_a_titre and (is_numeric or _are_dilutions(text, titres)):
        return pc.replace_substring_regex(text, _TITRE, r"\1\2"), titres
    return text, np.zeros(len(text), dtype=bool)


def _are_dilutions(text: pa.Array, titres: NDArray[np.bool_]) -> bool:
    """1:2 may be a ratio, 1:40 a time and 1/20 a date. Dilutions are several, and each a multiple of the last."""
    denominators = pc.replace_substring_regex(text.filter(titres), _TITRE, r"\2").unique()
    steps = sorted(map(float, denominators.to_pylist()))
    if len(steps) < _MIN_DILUTIONS:
        return False
    are_multiples = all(later % earlier == 0 for earlier, later in pairwise(steps))
    highest = steps[-1]
    if matches(text, "/").any():
        return are_multiples and highest >= _PAST_ANY_DAY
    return (are_multiples and highest >= _MIN_TOP_DILUTION) or highest >= _PAST_ANY_MINUTE


def _without_unit(text: pa.Array) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The text with 5 for 5 mg, and the rows that changed, if most numbers have a unit and it is always the same."""
    parts = pc.extract_regex(text, _WITH_UNIT)
    has_unit = parts.is_valid().to_numpy(zero_copy_only=False)
    units = pc.utf8_lower(parts.field("unit").filter(has_unit)).unique()
    if len(units) == 1 and has_unit.sum() > matches(text, r"\d").sum() / 2:
        return pc.if_else(has_unit, parts.field("number"), text), has_unit
    return text, np.zeros(len(text), dtype=bool)
