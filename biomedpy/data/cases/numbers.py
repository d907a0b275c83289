"""The numbers of new cases. Each cell is read as it would be alone, by what training knew of its column."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.decimal_marks import DecimalMarks
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.checks.cohort.chance import FEWEST_ROWS
from biomedpy.data.checks.cohort.codes import spelled
from biomedpy.data.checks.cohort.seen import Profile
from biomedpy.data.columns.kinds import is_numeric
from biomedpy.data.columns.undetected import rows_outside_range, with_undetected
from biomedpy.data.findings import column_refusal
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature
from biomedpy.data.values.categories import NO_AND_YES, fold
from biomedpy.data.values.numbers import matches, read_both_ways

_MOST_WORDS = 10  # in a remedy
_FEWEST_OTHER_CODES = 3  # cells of text among coded numbers, that are more than slips
_PLAUSIBLE = 1  # in log10, beyond the outer deciles of training. The two readings of 1.234 lie 3 apart
_NO_RESULT = re.compile(
    r"(not|no) \D+|un(k|known|available|recorded|clear)|n[./]?[dkr]|pending|refused|declined|cancell?ed|failed"
    r"|ha?emoly[sz]\w+|clotted|insufficient\D*|qns|invalid|error|see \D+"
)
_NO_OR_YES = {word: float(code) for pair in (*NO_AND_YES, ("n", "y")) for code, word in enumerate(pair)}


class Numbers(NamedTuple):
    values: Floats  # (row,)
    word_rows: Indices  # whose text is read as missing, as in training
    refusals: list[Note]


def read_numbers(cells: Cells, column: int, feature: Feature, profile: Profile | None) -> Numbers:
    """A doubtful number is an error. `profile` is None for a feature that is not used, or of which nothing is known."""
    parsed = cells.parse(column, cells.missing)
    if profile is not None and profile.sizes is not None:
        parsed = _with_likelier_marks(cells, column, parsed, profile.sizes)
    if parsed.doubt:
        raise cells.doubted(column, parsed.doubt)
    parsed = _with_units_left_off(cells, column, parsed)
    has_numbers = not np.isnan(parsed.values).all()
    if profile is not None and profile.codes in ((0,), (0, 1)):
        parsed = _with_no_and_yes(cells, column, parsed)
    parsed = with_undetected(cells, column, parsed, _undetected(feature, profile))
    word_rows = np.flatnonzero(parsed.words)
    if not len(word_rows):
        return Numbers(parsed.values, word_rows, [])
    refusal = _unmeasurable_results(cells, column, parsed)
    is_text = _is_mostly_text(cells, column, parsed)
    if profile is not None and profile.codes:
        is_text |= _has_other_codes(cells, column, parsed, has_numbers)
    if refusal is None and is_text and not cells.columns[column].forced:
        refusal = _text_for_numbers(cells, column, parsed)
    return Numbers(parsed.values, word_rows, [] if refusal is None else [refusal])


def _undetected(feature: Feature, profile: Profile | None) -> float | None:
    """Where training had no such result, zero ranks below its measurements, if none was negative."""
    is_amount = profile is not None and not profile.codes and profile.least_sign in (0, 1)
    if feature.undetected is None and is_amount:
        return 0.0
    return feature.undetected


def _with_units_left_off(cells: Cells, column: int, parsed: Parsed) -> Parsed:
    """Under `numeric`, a unit is left off if most cells have it. So the cells that have one are read apart."""
    if not cells.columns[column].forced or not parsed.words.any():
        return parsed
    rows = np.flatnonzero(parsed.words & matches(cells.columns[column].text(), r"\d"))
    if not len(rows):
        return parsed
    apart = cells.select(rows).parse(column, cells.missing)
    values = parsed.values.copy()
    values[rows] = apart.values
    return replace(parsed, values=values, words=parsed.words & np.isnan(values))


def _with_no_and_yes(cells: Cells, column: int, parsed: Parsed) -> Parsed:
    """Saving a file again may turn 1 into TRUE or yes."""
    if not parsed.words.any():
        return parsed
    spelling_of_row, spellings = cells.spellings(column)
    codes = np.array([_NO_OR_YES.get(fold(spelling), np.nan) for spelling in spellings])[spelling_of_row]
    values = np.where(parsed.words, codes, parsed.values)
    return replace(parsed, values=values, words=parsed.words & np.isnan(values))


def _with_likelier_marks(cells: Cells, column: int, parsed: Parsed, sizes: tuple[float, float, float]) -> Parsed:
    """Other rows may show whether 1.234 is about one or about a thousand. Where none does, training may."""
    source = cells.columns[column]
    low, _, high = sizes
    smallest = 10 ** (low - _PLAUSIBLE)
    largest = 10 ** (high + _PLAUSIBLE)
    if parsed.doubt is None:
        may_be_thousands = (np.abs(parsed.values) >= 1) & (np.abs(parsed.values) < smallest)
        if source.kind == "numeric" or not may_be_thousands.any():
            return parsed
        if DecimalMarks(cells.columns, cells.separator).proven:
            return parsed

    readings = read_both_ways(source.text(), source.stored)
    fits_point, fits_comma = (
        (np.abs(values) >= smallest) & (np.abs(values) <= largest) for values in (readings.point, readings.comma)
    )
    is_settled = readings.ambiguous & ~readings.percent & ~np.isnan(parsed.values) & (fits_point != fits_comma)
    values = np.where(is_settled, np.where(fits_point, readings.point, readings.comma), parsed.values)
    is_doubtful = readings.ambiguous & ~np.isnan(parsed.values) & ~is_settled
    is_cleared = parsed.doubt is not None and is_settled[parsed.doubt.row] and not is_doubtful.any()
    return replace(parsed, values=values, doubt=None if is_cleared else parsed.doubt)


def _unmeasurable_results(cells: Cells, column: int, parsed: Parsed) -> Note | None:
    """A result beyond the measuring range is known, and lies far from the median that fills a missing value."""
    if column not in cells.usual or parsed.words.sum() > len(cells) / 2 >= FEWEST_ROWS / 2:
        return None
    low, high = cells.usual[column]
    is_below = rows_outside_range(cells, column, parsed, "below")
    is_above = rows_outside_range(cells, column, parsed, "above")
    rows = np.flatnonzero(is_below | is_above)
    if not len(rows):
        return None
    recode = dict.fromkeys(_words_in(cells, column, is_below), spelled(float(f"{min(low, 0):.2g}")))
    recode |= dict.fromkeys(_words_in(cells, column, is_above), spelled(float(f"{high:.2g}")))
    name = cells.names[column]
    finding = f"a result outside the measuring range has no value ({cells.name_rows(rows)})."
    remedies = [
        Remedy("To give it one", {"recode": {name: recode}}),
        Remedy("If it means unknown", {"missing_in": {name: list(recode)}}),
    ]
    evidence = f"One such cell is {excerpt(cells.cell(rows[0], column))}."
    return column_refusal("unmeasurable-result", name, finding, remedies, evidence)


def _is_mostly_text(cells: Cells, column: int, parsed: Parsed) -> bool:
    """A few cases may simply have no result, and say so in words such as "not done"."""
    if 2 * parsed.words.sum() < len(cells):
        return False
    words = _words_in(cells, column, parsed.words)
    have_no_result = len(cells) < FEWEST_ROWS and all(_NO_RESULT.fullmatch(fold(word)) for word in words)
    return not have_no_result and not is_numeric(parsed)


def _has_other_codes(cells: Cells, column: int, parsed: Parsed, has_numbers: bool) -> bool:
    """Such as "Type 2" beside "No", or "3a" beside 1 and 2. Read as missing, they would get the median's risk."""
    spelling_of_row, spellings = cells.spellings(column)
    is_result = np.array([not _NO_RESULT.fullmatch(fold(spelling)) for spelling in spellings])
    rows = int(np.count_nonzero(parsed.words & is_result[spelling_of_row]))
    return rows >= max(_FEWEST_OTHER_CODES, len(cells) / 10) if has_numbers else rows > 0


def _text_for_numbers(cells: Cells, column: int, parsed: Parsed) -> Note:
    name = cells.names[column]
    rows = np.flatnonzero(parsed.words)
    finding = f"it held numbers in training, and holds text here ({cells.name_rows(rows)})."
    evidence = f"{excerpt(cells.cell(rows[0], column))} is not a number."
    remedies = [
        Remedy("Correct it, or give each word a value with `recode`. To leave off a unit, list it under `numeric`."),
        Remedy("If the text means unknown", {"trust": [name]}),
    ]
    return column_refusal("text-for-numbers", name, finding, remedies, evidence)


def _words_in(cells: Cells, column: int, rows: NDArray[np.bool_]) -> list[str]:
    return cells.columns[column].text().filter(rows).unique()[:_MOST_WORDS].to_pylist()
