"""Decides whether a column is a number, a category, or nothing that a classifier should learn from."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.categories import fold, in_order, level_codes, merge_spellings, missing_words, tidy
from biomedpy.data.cells import Cells, Parsed
from biomedpy.data.layout import excerpt
from biomedpy.data.table import Feature
from biomedpy.errors import InputError

MAX_LEVELS = 1000  # of a column that the user lists as categorical
_MANY_LEVELS = 100  # of any other
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}|(19|20)\d\d[-/](0\d|1[012])|(0\d|1[012])/(19|20)\d\d"
    rf"|\d\d?[-/. ]*{_MONTH}[-/, ]*\d{{2,4}}|([a-z]+, )?{_MONTH}[- ](\d\d?,? )?\d{{2,4}})([t ,]+\d\d?:\d\d.*)?"
    r"|(\d+ days?,? )?\d\d?:[0-5]\d(:\d\d[.\d]*)?( ?[ap]m)?",
    re.IGNORECASE,
)
_WHO = "(patient|pat|pt|subject|participant|record|case|sample|study|row|serial)"
_ID_NAME = re.compile(rf"(.* )?(id|mrn|uuid|identifier)|id .*|{_WHO} ?(id|no|nr|num|number|code)?|accession.*|index")
_DATE_NAME = re.compile(r"(.* )?(date|dob|datetime|timestamp)( .*)?")
_INDEX_HEADING = re.compile(r"|Unnamed: \d+|\.\.\.1|X|#")  # left by pandas, R and spreadsheets
_OLD_INDEX_HEADING = re.compile(r"Unnamed: 0(\.\d+)?")  # pandas moves it along each time that it saves a table
_TO_COUNT = "To use them as numbers, remove the units, and give each number a column."
_TO_KEEP = "To keep it, list it under `categorical`."

Values = NDArray[np.float64]


def understand(
    cells: Cells, column: int, missing: Sequence[str], forced: bool, has_header: bool, notes: list[str]
) -> tuple[Feature, Values] | None:
    """The column's feature and values, or None once `notes` says why it was dropped. `forced` makes it categorical."""
    name = cells.names[column]
    remarks: list[str] = []
    parsed = None if forced or cells.columns[column].kind == "categorical" else cells.parse(column, missing)
    if parsed is not None and _is_numeric(parsed):
        feature, values = Feature(name), parsed.values
        flaw = _emptiness(values) or _numeric_flaw(cells, column, values, has_header)
        if parsed.doubt and (not flaw or np.isinf(values).any()):
            raise InputError(parsed.doubt)
        remarks = _numeric_remarks(cells, column, parsed)
    else:
        feature, values, merged = as_categories(cells, column, missing)
        levels = feature.levels or ()
        if forced and len(levels) > MAX_LEVELS:
            raise InputError(
                f'{cells.source}: column "{name}" has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. '
                "Merge the rare ones, or ignore the column."
            )
        flaw = _emptiness(values) or ("" if forced else _text_flaw(name, levels, values))
        if respelled := [spelling for spelling, level in merged.items() if tidy(spelling) != level]:
            remarks.append(f"{excerpt(respelled[0])} is read as {excerpt(merged[respelled[0]])}.")
            flaw = f"{flaw} {remarks[0]}" if len(levels) == 1 else flaw
        if parsed is not None:
            remarks += _text_remarks(cells, column, parsed, levels)
    if flaw:
        notes.append(f'Dropped column "{name}": {flaw}')
        return None
    notes += [f'Column "{name}": {remark}' for remark in remarks]
    return feature, values


def as_categories(cells: Cells, column: int, missing: Sequence[str]) -> tuple[Feature, Values, dict[str, str]]:
    """The feature, its codes, and the level of each spelling."""
    codes, counts = cells.spellings(column)
    merged = merge_spellings(counts, missing)
    levels = {level: code for code, level in enumerate(in_order(set(merged.values())))}
    values = np.array([levels[merged[spelling]] if spelling in merged else np.nan for spelling in counts], np.float64)
    return Feature(cells.names[column], tuple(levels)), values[codes], merged


def encode(cells: Cells, column: int, levels: Sequence[str], missing: Sequence[str]) -> Values:
    """Each row's index among known levels: -1 for another value, and NaN for none."""
    codes, counts = cells.spellings(column)
    absent = missing_words({*map(fold, [*counts, *levels])}, missing)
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
    notes += [f'Column "{cells.names[column]}": {remark}' for remark in _numeric_remarks(cells, column, parsed)]
    return parsed.values


def _is_numeric(parsed: Parsed) -> bool:
    """Nearly all numbers, or too many different numbers to be codes such as stages 1, 2, 3a and 3b."""
    numbers = parsed.values[~np.isnan(parsed.values) & ~parsed.bounded]
    others = int((parsed.words | parsed.bounded).sum())
    if others <= len(numbers) / 20 or (others == 1 and len(numbers) > 3):
        return True
    return len(np.unique(numbers)) > 10 and len(numbers) >= parsed.words.sum() / 10


def _emptiness(values: Values) -> str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "it is empty."
    if present.min() < present.max():
        return ""
    if len(present) == len(values):
        return "it is constant."
    return 'it is constant wherever it is filled in. If an empty cell or a dash means "no", write that in.'


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    """Matches patientID, patient_id and "Patient ID" alike."""
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()
    return bool(pattern.fullmatch(words))


def _identifier(distinct: int, present: int) -> str:
    if distinct == present:
        return "it looks like an identifier (ID)."
    return (
        f"it looks like an identifier (ID), with {distinct:,} values in {present:,} rows. "
        "If it names the patient, make it the `group`, so that a patient's rows stay on one side of every split."
    )


def _numeric_flaw(cells: Cells, column: int, values: Values, has_header: bool) -> str:
    present = values[~np.isnan(values)]
    if _is_named(_DATE_NAME, cells.names[column]) and np.median(present) > 10_000:  # days since 1900, or seconds
        return _dates(f"{present[0]:.0f}")
    if (present != np.round(present)).any():
        return ""
    distinct = len(np.unique(present))
    heading = cells.columns[column].heading
    is_unnamed = _OLD_INDEX_HEADING.fullmatch(heading) or (
        has_header and not column and _INDEX_HEADING.fullmatch(heading)
    )
    if is_unnamed and distinct == len(values) and (heading != "X" or (np.diff(values) == 1).all()):
        return "it is an index that numbers the rows."
    if _is_named(_ID_NAME, cells.names[column]) and (distinct > 10 or distinct == len(values)):
        return _identifier(distinct, len(present))
    month, day = present // 100 % 100, present % 100
    if ((present > 19e6) & (present < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
        return _dates(f"{present[0]:.0f}")
    return ""


def _dates(example: str) -> str:
    return f"it holds dates or times, such as {excerpt(example)}. To use them, add a column of ages or durations."


def _text_flaw(name: str, levels: Sequence[str], values: Values) -> str:
    present = int((~np.isnan(values)).sum())
    sample = levels[:: len(levels) // 200 + 1]
    dates = [level for level in sample if _DATE.fullmatch(level)]
    if 2 * len(dates) > len(sample):
        return _dates(dates[0])
    if _is_named(_ID_NAME, name) and (len(levels) > 10 or len(levels) == len(values)):
        return _identifier(len(levels), present)
    if len(levels) > _MANY_LEVELS or (len(levels) >= 10 and 2 * len(levels) > present):
        if _have_units(sample):
            return f"its values, such as {excerpt(levels[0])}, are not plain numbers. {_TO_COUNT}"
        return f"with {len(levels):,} values in {present:,} rows, it looks like an identifier (ID) or free text. " + (
            _TO_KEEP if len(levels) == present else f"If it names the patient, make it the `group`. {_TO_KEEP}"
        )
    return ""


def _have_units(levels: Sequence[str]) -> bool:
    with_unit = re.compile(r"[$£€] ?[\d.,]+|[+-]?[\d.,]+ ?[^\d.,-][^\d]*\d?|\d+ ?/ ?\d+")
    return len(levels) > 10 and 2 * sum(bool(with_unit.fullmatch(level)) for level in levels) > len(levels)


def _numeric_remarks(cells: Cells, column: int, parsed: Parsed) -> list[str]:
    remarks = [f"{parsed.remark}."] if parsed.remark else []
    if len(rows := np.flatnonzero(parsed.words)):
        remarks.append(
            f"text among the numbers, such as {excerpt(cells.cell(rows[0], column))}, is read as missing "
            f"({cells.name_rows(rows)}). Correct it, or list it under `missing`."
        )
    if len(rows := np.flatnonzero(parsed.bounded)):
        remarks.append(
            f"a limit such as {excerpt(cells.cell(rows[0], column))} is read as {parsed.values[rows[0]]:g} "
            f"({cells.name_rows(rows)})."
        )
    present = parsed.values[~np.isnan(parsed.values)]
    distinct = np.unique(present)
    remarks += codes_for_unknown(distinct)
    if len(present) >= 30 and len(distinct) >= 0.9 * len(present) and (distinct == np.round(distinct)).all():
        serial = distinct[-1] - distinct[0] < 1.2 * len(distinct) and len(distinct) == len(present)
        if serial or (distinct[0] >= 1000 and np.median(distinct) >= 100_000 and (distinct % 10 > 0).any()):
            remarks.append("nearly every row has its own whole number, like an identifier (ID). If so, ignore it.")
    return remarks


def codes_for_unknown(distinct: Values) -> list[str]:
    """A remark for each end of the sorted values that is a code such as -99 or 9999."""
    return [
        f"{end:g} lies far from the other values. If it means unknown, list it under `missing`."
        for end, neighbour in ((distinct[:2], distinct[:-3:-1]) if len(distinct) > 2 else ())
        if re.fullmatch(r"-9{2,}|9{3,}", f"{end:.10g}") and abs(end) > 3 * abs(neighbour)
    ]


def _text_remarks(cells: Cells, column: int, parsed: Parsed, levels: Sequence[str]) -> list[str]:
    if _have_units(levels):
        return [f"values such as {excerpt(levels[0])} are read as {len(levels)} categories. {_TO_COUNT}"]
    if (~np.isnan(parsed.values) & ~parsed.bounded).any():
        row = int((parsed.words | parsed.bounded).argmax())
        return [
            f"it mixes numbers with text such as {excerpt(cells.cell(row, column))} ({cells.name_rows([row])}), and "
            f"is read as {len(levels)} categories. If the text means unknown, list it under `missing`."
        ]
    return [f"it has {len(levels)} categories, and each becomes an input."] if len(levels) > 20 else []
