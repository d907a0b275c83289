"""Warnings about a column that is kept: cells that were read in one of two ways, and numbers that may be codes."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.numbers import matches
from biomedpy.errors import argument

TO_COUNT = "To use them as numbers, remove the units and give each number a column, or list it under `numeric`."
FEW_NUMBERS = 10  # no more different ones may be codes

_SERIAL_DATES = (32_874, 51_135)  # 1990 to 2039
_BELOW_RANGE = re.compile(
    r"(?i)(target )?(not? ?|un|non[- ]?)(detect|reactive|quantif|measurable|growth).*|(below|less|<).*"
    r"|n\.?d\.?|tnd|bdl|bl[do]?q|bld|l?lo[dq]|neg(ative)?\.?|absent|trace|nil"
)
_ABOVE_RANGE = re.compile(r"(?i)(above|over|more|greater|>|too (high|numerous|many)).*|tntc|uloq|alq")


def numeric_remarks(cells: Cells, column: int, parsed: Parsed, distinct: Floats) -> Iterator[str]:
    """`distinct` are its different numbers, sorted."""
    if len(rows := np.flatnonzero(parsed.words)):
        found = f"text among the numbers, such as {excerpt(cells.cell(rows[0], column))}, is read as missing"
        others = "Correct it, list it under `missing`, or give it a value with `recode`."
        others += " If the numbers are grades or codes, list the column under `categorical`." * (
            len(distinct) <= 2 * FEW_NUMBERS
        )
        yield f"{found} ({cells.name_rows(rows)}). {_out_of_range(cells, column, rows, distinct) or others}"
    for what, marked in ("a limit", parsed.bounded), ("a flagged result", parsed.flagged):
        if len(rows := np.flatnonzero(marked)):
            example = excerpt(cells.cell(rows[0], column))
            yield f"{what} such as {example} is read as {parsed.values[rows[0]]:g} ({cells.name_rows(rows)})."
    if parsed.remark:
        yield f"{parsed.remark}."


def code_remarks(cells: Cells, column: int, distinct: Floats, rows: int) -> Iterator[str]:
    """Signs that a training table's numbers are no amounts. `rows` counts those that have one."""
    source, are_whole = cells.columns[column], are_whole_numbers(distinct)
    if source.forced:
        return
    if are_whole and len(distinct) >= 20 and distinct[0] >= _SERIAL_DATES[0] and distinct[-1] <= _SERIAL_DATES[1]:
        yield f"numbers such as {distinct[0]:.0f} may be a spreadsheet's dates, in days since 1900. If so, `ignore` it."
        return
    if rows >= 30 and len(distinct) >= 0.9 * rows and are_whole:
        serial = distinct[-1] - distinct[0] < 1.2 * len(distinct) and len(distinct) == rows
        if serial or (distinct[0] >= 1000 and np.median(distinct) >= 100_000 and (distinct % 10 > 0).any()):
            yield "nearly every row has its own whole number, like an identifier (ID). If so, `ignore` it."
            return
    if source.kind == "numeric" or not (are_whole or 2 * len(distinct) <= min(rows, 2000)):  # codes repeat
        return
    spellings = source.text()[:20_000].unique()
    choice = "If they are codes, list it under `categorical`, and otherwise under `numeric`."
    padded = spellings.filter(matches(spellings, r"^0\d+(\.\d+)?$"))
    if len(padded):
        example = padded[0].as_py()
        yield f"it has leading zeros, as codes do, and {excerpt(example)} is read as {float(example):g}. {choice}"
    elif pc.any(pc.match_substring(spellings, ",")).as_py() and (ticked := _ticked_boxes(spellings.to_pylist())):
        yield f"values such as {excerpt(ticked)} look like lists of ticked boxes, but are read as decimals. {choice}"


def text_remarks(cells: Cells, column: int, parsed: Parsed, levels: Sequence[str]) -> Iterator[str]:
    if have_units(levels):
        yield f"values such as {excerpt(levels[0])} are read as {len(levels)} categories. {TO_COUNT}"
    elif (is_plain := ~np.isnan(parsed.values) & ~parsed.bounded & ~parsed.flagged).any():
        row = int((parsed.words | parsed.bounded | parsed.flagged).argmax())
        others = "If the text means unknown, list it under `missing`. For numbers, list the column under `numeric`."
        remedy = _out_of_range(cells, column, np.flatnonzero(parsed.words), np.unique(parsed.values[is_plain]))
        yield (
            f"it mixes numbers with text such as {excerpt(cells.cell(row, column))} ({cells.name_rows([row])}), and "
            f"is read as {len(levels)} categories. {remedy or others}"
        )
    elif len(levels) > 20:
        yield f"it has {len(levels)} categories, and each becomes an input."


def are_whole_numbers(values: Floats) -> bool:
    return all((part == np.round(part)).all() for part in (values[:10], values))


def have_units(levels: Sequence[str]) -> bool:
    with_unit = re.compile(r"[$£€] ?[\d.,]+|[+-]?[\d.,]+ ?[^\d.,-][^\d]*\d?|\d+ ?/ ?\d+")
    return len(levels) > 10 and 2 * sum(bool(with_unit.fullmatch(level)) for level in levels) > len(levels)


def _out_of_range(cells: Cells, column: int, rows: np.ndarray, distinct: Floats) -> str:
    """A result that is too low to measure is known, and far from the median that fills a gap."""
    for word in cells.columns[column].text().take(rows).unique()[:20].to_pylist():
        for side, pattern, value in ("below", _BELOW_RANGE, distinct[0]), ("above", _ABOVE_RANGE, distinct[-1]):
            if len(word) <= 40 and pattern.fullmatch(word):
                change = f"{cells.names[column]}:{word}={min(value, 0) if side == 'below' else value:g}"
                return (
                    f"{excerpt(word)} looks like a result {side} the measuring range, and no gap. If so, add "
                    f"{argument('recode', change)} to give it a value. If it means unknown, list it under `missing`."
                )
    return ""


def _ticked_boxes(spellings: list[str]) -> str:
    """An example, if every cell lists small numbers in rising order. Decimals would fall about as often."""
    if not all(re.fullmatch(r"(\d\d?(,\d\d?)*)?|\D+", spelling) for spelling in spellings):
        return ""
    lists = {each: list(map(int, each.split(","))) for each in spellings if re.match(r"\d+,", each)}
    rise = all(boxes[0] > 0 and boxes == sorted(set(boxes)) for boxes in lists.values())
    are_halves = all(each.endswith((",5", ",25", ",50", ",75")) for each in lists)
    listed = {box for boxes in lists.values() for box in boxes}
    return (
        next(iter(lists))
        if rise and not are_halves and max(listed) <= 30 and not any(",0" in each for each in lists)
        else ""
    )
