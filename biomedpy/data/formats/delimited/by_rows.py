"""Splits any delimited text with the csv module, row by row, and refuses quotes that would swallow rows."""

import csv
import re
from collections.abc import Iterator

from biomedpy.errors import InputError


def split_rows(source: str, text: bytes, separator: str, lines_above: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. `lines_above` is for a text that is not the start of its file."""
    lines = _tidy_lines(text, separator)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0  # the row's first line, from 0
    try:
        for cells in reader:
            stop = reader.line_num
            spans_lines = stop > start + 1
            ends_inside_quotes = bool(cells) and cells[-1].endswith("\n")
            if spans_lines or ends_inside_quotes:
                _check_quotes(source, lines[start:stop], start + 1, separator, width=len(cells))
            if cells:
                yield lines_above + start + 1, cells
            start = stop
    except csv.Error:
        raise InputError(
            f'{source}, line {start + 1}: a quote (") is never closed, or a cell is longer than '
            f"{csv.field_size_limit():,} characters. Close the quote or remove it."
        ) from None


def _tidy_lines(text: bytes, separator: str) -> list[str]:
    """Without the blanks that csv would take for cells, or for part of one."""
    lines = text.decode().split("\n")
    if separator == " ":
        return [line.strip().replace("\t", " ") for line in lines]
    if separator == "\t":
        return lines
    tab_before_quote = re.compile(rf'(^|{re.escape(separator)}) *\t[ \t]*"')  # csv skips only spaces there
    return [tab_before_quote.sub(r'\1"', line) if "\t" in line else line for line in lines]


def _check_quotes(source: str, lines: list[str], first_line: int, separator: str, width: int) -> None:
    """For the lines of one row. Raises csv.Error unless its quotes are well formed.

    Lenient quoting allows spaces after a closing quote, but lets a stray quote swallow the rows below it. So the row is
    read again without those spaces, strictly.
    """
    spaces_after_quote = rf'(?<=[^"]")[ ]+(?={re.escape(separator)}|$)'
    record = re.sub(spaces_after_quote, "", "\n".join(lines))
    next(csv.reader([record], delimiter=separator, skipinitialspace=True, strict=True))
    if _are_whole_rows(lines, separator, width):
        last_line = first_line + len(lines) - 1
        raise InputError(
            f'{source}, line {first_line}: a quote (") joins the rows from here to line {last_line} '
            "into one. Remove the quotes on those two lines, or the line breaks if this is a single row."
        )


def _are_whole_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether most lines of a row are each as wide as it, as they are between two ditto marks."""
    line_widths = [line.count(separator) + 1 for line in lines if line.strip()]
    whole_lines = sum(line_width in (width, width + 1) for line_width in line_widths)
    return width > 1 and whole_lines > 1 and whole_lines > len(line_widths) / 2
