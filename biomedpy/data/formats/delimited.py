"""CSV and its relatives: cells split by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biomedpy.data.formats.grid import BLANKS, Grid, collect, laid_out
from biomedpy.data.formats.limits import check_size
from biomedpy.errors import InputError

_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)  # Excel's first line
_WHOLE_CELL = re.compile(r"[^\t;,|]*|[+-]?[\d. ]*,\d[\d,.]*([eE][+-]?\d+)?%?")


def read_delimited(source: str, lines: list[str]) -> Grid:
    if declared := _DECLARATION.fullmatch(lines[0]):
        separator, lines = declared[1], ["", *lines[1:]]
    else:
        separator = _find_separator(lines)
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    else:  # before any splitting, so that a huge file is refused quickly
        check_size(source, len(lines) - 2, sum(line.count(separator) for line in lines) // len(lines) + 1)
    grid = _split_at_once(source, lines, separator) or collect(source, _records(source, lines, separator))
    grid.separator = separator
    grid.quoted = bool(len(grid.lines)) and lines[grid.lines[-1] - 1].startswith('"')
    return grid


def _split_at_once(source: str, lines: list[str], separator: str) -> Grid | None:
    """What `_records` would give, several times sooner, if no cell holds a separator, a quote or a line break."""
    if separator not in _SEPARATORS:
        return None
    text = pa.array([*lines, ""], pa.large_string())
    content = text.buffers()[2].to_pybytes()
    if b'"' in content:
        cell = f'("[^"{separator}]*"|[^"{separator}]*)'
        if not pc.all(pc.match_substring_regex(text, f"^{cell}([{separator}]{cell})*$")).as_py():
            return None
        text = pc.replace_substring(text, '"', "")
    has_blanks = any(blank.encode() in content for blank in BLANKS.replace(separator, "") if blank.isascii())
    has_blanks = has_blanks or not content.isascii()
    del content
    rows = pc.split_pattern(text, separator)
    cells, limit = rows.flatten(), csv.field_size_limit()
    if max(map(len, lines)) > limit and pc.max(pc.binary_length(cells)).as_py() > limit:
        return None
    widths = np.diff(rows.offsets.to_numpy())[:-1].astype(np.int64)
    spelled = widths[:-1] if not lines[-1] else widths  # the last line end starts no row
    return laid_out(source, pc.utf8_trim(cells, BLANKS) if has_blanks else cells, np.arange(len(spelled)) + 1, spelled)


def _find_separator(lines: list[str]) -> str:
    """The one that splits most lines, into cells free of the others. csv.Sniffer is fooled by decimal commas."""
    sample = [line[:5000] for line in islice(filter(str.strip, lines), 200)]

    def merit(separator: str) -> tuple[float, int]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample]
        cells = [cell.strip() for row in rows if len(row) > 1 for cell in row]
        whole = sum(bool(_WHOLE_CELL.fullmatch(cell)) for cell in cells)
        return sum(len(row) > 1 for row in rows) / max(len(rows), 1) * (whole + 1) / (len(cells) + 1), len(cells)

    best = max(_SEPARATORS, key=merit)
    if 2 * sum(best in line for line in sample) > len(sample):
        return best
    spaced = sum(bool(re.search(r"\d\s+\S|\S\s+[-+.]?\d", line)) for line in sample)
    return " " if 2 * spaced > len(sample) else best


def _records(source: str, lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator not in "\t ":  # csv skips spaces before an opening quote, but not tabs
        padded = re.compile(rf'(^|{re.escape(separator)}) *\t[ \t]*"')
        lines = [padded.sub(r'\1"', line) if "\t" in line else line for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            # Lenient quoting allows spaces after a quote, but would let a stray quote swallow the rows below it.
            if reader.line_num > start + 1 or (cells and cells[-1].endswith("\n")):
                record = "\n".join(lines[start : reader.line_num])
                record = re.sub(rf'(?<=[^"]")[ ]+(?={re.escape(separator)}|$)', "", record)
                next(csv.reader([record], delimiter=separator, skipinitialspace=True, strict=True))
                if _are_rows(lines[start : reader.line_num], separator, len(cells)):
                    raise InputError(
                        f'{source}, line {start + 1}: a quote (") joins the rows from here to line {reader.line_num} '
                        "into one. Remove the quotes on those two lines, or the line breaks if this is a single row."
                    )
            if cells:
                yield start + 1, cells
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f'{source}, line {start + 1}: a quote (") is never closed, or a cell is longer than '
            f"{csv.field_size_limit():,} characters. Close the quote or remove it."
        ) from None


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one record are each as wide as it, as between two ditto marks."""
    widths = [line.count(separator) + 1 for line in lines if line.strip()]
    return width > 1 and 2 * sum(count in (width, width + 1) for count in widths) > max(len(widths), 2)
