"""Signs that a training table's numbers are no amounts: identifiers, codes, or lists of ticked boxes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.tally import Tally
from biomedpy.data.findings import column_refusal, column_remark
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.numbers import matches

_ROWS_SEARCHED = 20_000  # for the spellings of codes
_MOST_BOXES = 30
_CODES_OR_NUMBERS = "If they are codes, list it under `categorical`, and otherwise under `numeric`."


def not_amounts(cells: Cells, column: int, tally: Tally) -> Note | None:
    """The first sign that is found."""
    name = cells.names[column]
    source = cells.columns[column]
    are_whole = tally.are_whole()
    if are_whole:
        note = _unique_whole_numbers(name, tally)
        if note is not None:
            return note
    values_repeat = 2 * len(tally.distinct) <= min(tally.rows, 2000)
    if source.kind == "numeric" or not (are_whole or values_repeat):
        return None
    spellings = source.text()[:_ROWS_SEARCHED].unique()
    return _leading_zeros(name, spellings) or _ticked_boxes(name, spellings)


def _unique_whole_numbers(name: str, tally: Tally) -> Note | None:
    distinct, rows = tally.distinct, tally.rows
    if rows < 30 or len(distinct) < 0.9 * rows:
        return None
    are_serial = len(distinct) == rows and distinct[-1] - distinct[0] < 1.2 * rows
    are_long = distinct[0] >= 1000 and np.median(distinct) >= 100_000
    are_rounded = not (distinct % 10 > 0).any()  # as counts of platelets are
    if not are_serial and (not are_long or are_rounded):
        return None
    finding = "nearly every row has its own whole number, like an identifier (ID). If so, `ignore` it."
    return column_remark("possible-identifier", name, finding)


def _leading_zeros(name: str, spellings: pa.Array) -> Note | None:
    padded = spellings.filter(matches(spellings, r"^0\d+(\.\d+)?$"))
    if not len(padded):
        return None
    example = padded[0].as_py()
    finding = f"it has leading zeros, as codes do. {_CODES_OR_NUMBERS}"
    return column_remark("leading-zeros", name, finding, f"{excerpt(example)} is read as {float(example):g}.")


def _ticked_boxes(name: str, spellings: pa.Array) -> Note | None:
    """Every cell lists small numbers in rising order. The two parts of a decimal would fall about as often."""
    if not pc.any(pc.match_substring(spellings, ",")).as_py():
        return None
    texts = spellings.to_pylist()
    if not all(re.fullmatch(r"(\d\d?(,\d\d?)*)?|\D+", text) for text in texts):
        return None
    lists = [text for text in texts if re.match(r"\d+,", text)]
    are_quarters = all(text.endswith((",5", ",25", ",50", ",75")) for text in lists)
    if are_quarters or not all(map(_lists_boxes, lists)):
        return None
    longest = max(lists, key=lambda text: text.count(","))
    if longest.count(",") > 1:  # which no decimal has
        remedies = [
            Remedy("If so, give each box a column in the file."),
            Remedy("To make each list a category", {"categorical": [name]}),
            Remedy("If they are decimals", {"numeric": [name]}),
        ]
        finding = "its values seem to be lists of ticked boxes, and not decimals."
        return column_refusal("lists-of-boxes", name, finding, remedies, f"One is {excerpt(longest)}.")
    finding = f"its values look like lists of ticked boxes, but are read as decimals. {_CODES_OR_NUMBERS}"
    return column_remark("ticked-boxes", name, finding, f"One is {excerpt(lists[0])}.")


def _lists_boxes(text: str) -> bool:
    boxes = [int(box) for box in text.split(",")]
    rise = boxes == sorted(set(boxes))
    return rise and boxes[0] > 0 and boxes[-1] <= _MOST_BOXES and ",0" not in text
