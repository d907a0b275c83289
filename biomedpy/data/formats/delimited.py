"""CSV and its relatives: cells split by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from biomedpy.data.formats.grid import FORMATS, MAX_BYTES, Grid, check_size, collect
from biomedpy.errors import InputError
from biomedpy.files import read_text

_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)  # Excel's first line
_WHOLE_CELL = re.compile(r"[^\t;,|]*|[+-]?[\d. ]*,\d[\d,.]*([eE][+-]?\d+)?%?")


def text_lines(path: Path) -> list[str]:
    text = read_text(path, MAX_BYTES)
    if re.search(r"[\x00-\x08\x0e-\x19]", text[:10_000]) or "\0" in text:
        raise InputError(
            f"{path}: this is not a table: it holds binary data, or UTF-16 without a byte-order mark. {FORMATS}"
        )
    if re.match(r"""\s*(%PDF|<\?xml|<!doctype|<html|<table|\{\\rtf|\[?\s*\{\s*")""", text[:200], re.IGNORECASE):
        raise InputError(f"{path}: this is not a table, but a PDF, RTF, HTML, XML or JSON document. {FORMATS}")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    check_size(str(path), text.count("\n") - 1, 1)
    return text.split("\n")


def read_delimited(source: str, lines: list[str]) -> Grid:
    if declared := _DECLARATION.fullmatch(lines[0]):
        separator, lines = declared[1], ["", *lines[1:]]
    else:
        separator = _find_separator(lines)
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    else:  # before any splitting, so that a huge file is refused quickly
        check_size(source, len(lines) - 2, sum(line.count(separator) for line in lines) // len(lines) + 1)
    grid = collect(source, _records(source, lines, separator))
    grid.separator = separator
    return grid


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
