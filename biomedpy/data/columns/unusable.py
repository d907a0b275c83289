"""Why a column is dropped: it is empty or constant, or holds an index, IDs, dates or free text. "" means no flaw."""

import re
from collections.abc import Sequence

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.remarks import TO_COUNT, are_whole_numbers, have_units
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.column_names import COUNTER, DATE, IDENTIFIER, is_named, names_patients

_MANY_LEVELS = 100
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


def emptiness(distinct: int, present: int, rows: int) -> str:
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


def numeric_flaw(cells: Cells, column: int, values: Floats, distinct: Floats) -> str:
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


def text_flaw(cells: Cells, column: int, levels: Sequence[str], present: int) -> str:
    if _is_identifier(cells.names[column], levels, len(cells)):
        return _identifier(len(levels), present, "categorical")
    if len(levels) == len(cells) and not cells.columns[column].heading and _is_unnamed(cells, column):
        return f"it is an index that names the rows. {_TO_KEEP}"
    if len(levels) > _MANY_LEVELS or (len(levels) >= 10 and 2 * len(levels) > present):
        if have_units(levels[:: len(levels) // 200 + 1]):
            return f"its values, such as {excerpt(levels[0])}, are not plain numbers. {TO_COUNT}"
        return f"with {len(levels):,} values in {present:,} rows, it looks like an identifier (ID) or free text. " + (
            _TO_KEEP if len(levels) == present else f"If it names the patient, make it the `group`. {_TO_KEEP}"
        )
    return ""
