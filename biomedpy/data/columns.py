"""Decides whether a column is a number, a category, or nothing that a classifier should learn from."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.categories import fold, in_order, level_codes, missing_words, tidy
from biomedpy.data.cells import Cells
from biomedpy.data.far_values import far_values
from biomedpy.data.names import COUNTER, DATE, IDENTIFIER, is_named, names_patients
from biomedpy.data.parsing import Parsed
from biomedpy.data.remarks import (
    FEW_NUMBERS,
    TO_COUNT,
    are_whole_numbers,
    code_remarks,
    have_units,
    numeric_remarks,
    text_remarks,
)
from biomedpy.data.table import Feature
from biomedpy.data.wording import excerpt
from biomedpy.errors import InputError

MAX_LEVELS = 1000  # of a column that the user lists as categorical
_MANY_LEVELS = 100  # of any other
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4,9}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}|(19|20)\d\d[-/](0\d|1[012])|(0\d|1[012])/(19|20)\d\d"
    rf"|\d\d?[-/. ]*{_MONTH}[-/, ]*\d{{2,4}}|([a-z]+, )?{_MONTH}[- ](\d\d?,? )?\d{{2,4}})([t ,]+\d\d?:\d\d.*)?"
    r"|(\d+ days?,? )?\d\d?:[0-5]\d(:\d\d[.\d]*)?( ?[ap]m)?",
    re.IGNORECASE,
)
_INDEX_HEADING = re.compile(r"|Unnamed: \d+|\.\.\.1|X|#")  # left by pandas, R and spreadsheets
_OLD_INDEX_HEADING = re.compile(r"Unnamed: 0(\.\d+)?")  # pandas moves it along each time that it saves a table
_TO_KEEP = "To keep it, list it under `categorical`."

Values = NDArray[np.float64]


def understand(
    cells: Cells, column: int, missing: Sequence[str], categorical: bool, remarks: list[str], dropped: list[str]
) -> tuple[Feature, Values] | None:
    """The column's feature and values, or None once `dropped` says why. `categorical` is the user's word."""
    name, source = cells.names[column], cells.columns[column]
    is_declared = categorical or (source.kind == "categorical" and not source.forced)
    parsed = None if is_declared else cells.parse(column, missing)
    if parsed is not None and (source.forced or _is_numeric(parsed)):
        feature, values = Feature(name), parsed.values
        flaw, found = _judge_numbers(cells, column, parsed)
    else:
        feature, values, merged = as_categories(cells, column, missing)
        levels, found = feature.levels or (), []
        if categorical and len(levels) > MAX_LEVELS:
            raise InputError(
                f'{cells.source}: column "{name}" has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. '
                "Merge the rare ones, or ignore the column."
            )
        has_titres = parsed is not None and 2 * len(_tally(parsed.values)[0]) >= len(levels)
        flaw = "" if categorical or has_titres else date_flaw(levels)
        flaw = flaw or _emptiness(len(levels), (~np.isnan(values)).sum(), len(values))
        flaw = flaw or ("" if categorical else _text_flaw(cells, column, levels, values))
        if respelled := [spelling for spelling, level in merged.items() if tidy(spelling) != tidy(level)]:
            found.append(f"{excerpt(respelled[0])} is read as {excerpt(merged[respelled[0]])}.")
            flaw = f"{flaw} {found[0]}" if len(levels) == 1 else flaw
        if parsed is not None and not flaw:
            found += text_remarks(cells, column, parsed, levels)
    if flaw:
        dropped.append(f'Dropped column "{name}": {flaw}')
        return None
    remarks += [f'Column "{name}": {remark}' for remark in found]
    return feature, values


def as_categories(cells: Cells, column: int, missing: Sequence[str]) -> tuple[Feature, Values, dict[str, str]]:
    """The feature, its codes, and the level of each spelling."""
    codes, spellings, merged = cells.levels(column, missing)
    levels = {level: code for code, level in enumerate(in_order(set(merged.values())))}
    values = np.array([levels[merged[each]] if each in merged else np.nan for each in spellings], np.float64)
    return Feature(cells.names[column], tuple(levels)), values[codes], merged


def encode(cells: Cells, column: int, levels: Sequence[str], missing: Sequence[str]) -> Values:
    """Each row's index among known levels: -1 for another value, and NaN for none."""
    codes, counts = cells.spellings(column)
    absent = missing_words({*map(fold, [*counts, *levels])}, cells.unknown(column, missing))
    known = [
        np.nan if code < 0 and fold(spelling) in absent else code
        for spelling, code in zip(counts, level_codes(counts, levels), strict=True)
    ]
    return np.array(known, dtype=np.float64)[codes]


def lenient_numbers(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Values:
    """A column of new cases that is numeric in training: stray words are missing here too, but text is an error."""
    parsed = cells.parse(column, missing)
    if parsed.doubt or not (2 * parsed.words.sum() < len(cells) or _is_numeric(parsed)):
        return cells.numbers(column, missing)
    remarks = number_remarks(cells, column, parsed)
    notes += [f'Column "{cells.names[column]}": {remark}' for remark in remarks]
    return parsed.values


def number_remarks(cells: Cells, column: int, parsed: Parsed) -> list[str]:
    """For a column that is known to hold amounts."""
    distinct, counts = _tally(parsed.values)
    return [*far_values(cells.names[column], distinct, counts), *numeric_remarks(cells, column, parsed, distinct)]


def _tally(values: Values) -> tuple[Values, np.ndarray]:
    return np.unique(values[~np.isnan(values)], return_counts=True)


def _is_numeric(parsed: Parsed) -> bool:
    """Nearly all numbers, or too many different numbers to be codes such as stages 1, 2, 3a and 3b."""
    marked, words = parsed.bounded | parsed.flagged, int(parsed.words.sum())
    if not (others := words + int(marked.sum())):
        return True
    numbers = parsed.values[~np.isnan(parsed.values) & ~marked]
    if others <= len(numbers) / 20 or (others == 1 and len(numbers) > 3):
        return True
    if len(distinct := np.unique(numbers)) > FEW_NUMBERS:
        return len(numbers) >= words / 10
    if not marked.any() or len(distinct) < 2 or words > max(1, (len(numbers) + others) / 20):
        return False
    # Few numbers are measurements if the rest are limits at their ends, or flags. Not so the codes 0, 1, 2 and >2.
    limits = parsed.values[parsed.bounded]
    are_codes = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and not (limits <= distinct[0]).any()
    return not are_codes and not ((limits > distinct[0]) & (limits < distinct[-1])).any()


def _judge_numbers(cells: Cells, column: int, parsed: Parsed) -> tuple[str, list[str]]:
    """Why the column is dropped, or else the remarks on it."""
    distinct, counts = _tally(parsed.values)
    if (forced := cells.columns[column].forced) and not len(distinct) and parsed.words.any():
        remedy = "Give its words values with `recode`, or leave it out of `numeric`."
        raise cells.doubted(column, (int(parsed.words.argmax()), f"is not a number, and no cell is. {remedy}"))
    flaw = _emptiness(len(distinct), counts.sum(), len(cells)) or (
        "" if forced else _numeric_flaw(cells, column, parsed.values, distinct)
    )
    if parsed.doubt and (not flaw or np.isinf(distinct).any()):
        raise cells.doubted(column, parsed.doubt)
    if flaw:
        return flaw, []
    doubts = [*code_remarks(cells, column, distinct, counts.sum())] or far_values(cells.names[column], distinct, counts)
    return "", [*doubts, *numeric_remarks(cells, column, parsed, distinct)]


def _emptiness(distinct: int, present: int, rows: int) -> str:
    if distinct != 1:
        return "" if distinct else "it is empty."
    if present == rows:
        return "it is constant."
    return 'it is constant wherever it is filled in. If an empty cell or a dash means "no", write that in.'


def _identifier(distinct: int, present: int, keep: str) -> str:
    repeats = f", with {distinct:,} values in {present:,} rows. If it names the patient, make it the `group`"
    return f"it looks like an identifier (ID){repeats * (distinct < present)}. To keep it, list it under `{keep}`."


def _is_identifier(name: str, distinct: Sequence[object], rows: int) -> bool:
    has_many = len(distinct) > 10 or len(distinct) == rows
    return (has_many and is_named(IDENTIFIER, name)) or names_patients(name, distinct)


def _is_unnamed(cells: Cells, column: int) -> bool:
    heading = cells.columns[column].heading
    is_first = not column and any(each.heading for each in cells.columns[:100])
    return bool(_OLD_INDEX_HEADING.fullmatch(heading) or (is_first and _INDEX_HEADING.fullmatch(heading)))


def _numeric_flaw(cells: Cells, column: int, values: Values, distinct: Values) -> str:
    name, present = cells.names[column], int((~np.isnan(values)).sum())
    if is_named(DATE, name) and np.nanmedian(values) > 10_000:  # days since 1900, or seconds
        return _dates(f"{distinct[0]:.0f}")
    if not are_whole_numbers(distinct):  # 301.1 and 301.2 are replicates
        is_code = len(distinct) > 10 and name.casefold().endswith("id") and names_patients(name, range(5))
        return _identifier(len(distinct), present, "numeric") if is_code else ""
    if len(distinct) == len(values):
        is_first = not column and len(cells.names) > 2
        # Rows without a label are gone by now, but their lines show the gaps.
        steps = np.diff(values)
        counts_rows = is_first and values[0] == 1 and ((steps == 1) | (steps == np.diff(cells.lines))).all()
        is_index = _is_unnamed(cells, column) and (name != "X" or (steps == 1).all())
        is_counter = is_named(COUNTER, name) and (name.casefold().startswith("row") or distinct[-1] <= 2 * len(values))
        if is_index or (is_counter and len(values) > 10) or (counts_rows and len(values) >= 30):
            return "it is an index that numbers the rows. To keep it, list it under `numeric`."
    if _is_identifier(name, distinct[:11].tolist(), len(values)):
        return _identifier(len(distinct), present, "numeric")
    if distinct[0] > 19e6 and distinct[-1] < 21e6:
        month, day = distinct // 100 % 100, distinct % 100
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return _dates(f"{distinct[0]:.0f}")
    return ""


def _dates(example: str) -> str:
    return (
        f"it holds dates or times, such as {excerpt(example)}. To use them, add a column of ages or durations. "
        "If they are neither, list it under `categorical` or `numeric`."
    )


def date_flaw(levels: Sequence[str]) -> str:
    sample = levels[:: len(levels) // 200 + 1]
    dates = [level for level in sample if _DATE.fullmatch(level)]
    return _dates(dates[0]) if 2 * len(dates) > len(sample) else ""


def _text_flaw(cells: Cells, column: int, levels: Sequence[str], values: Values) -> str:
    present = int((~np.isnan(values)).sum())
    if _is_identifier(cells.names[column], levels, len(values)):
        return _identifier(len(levels), present, "categorical")
    if len(levels) == len(values) and not cells.columns[column].heading and _is_unnamed(cells, column):
        return f"it is an index that names the rows. {_TO_KEEP}"
    if len(levels) > _MANY_LEVELS or (len(levels) >= 10 and 2 * len(levels) > present):
        if have_units(levels[:: len(levels) // 200 + 1]):
            return f"its values, such as {excerpt(levels[0])}, are not plain numbers. {TO_COUNT}"
        return f"with {len(levels):,} values in {present:,} rows, it looks like an identifier (ID) or free text. " + (
            _TO_KEEP if len(levels) == present else f"If it names the patient, make it the `group`. {_TO_KEEP}"
        )
    return ""
