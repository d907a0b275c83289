"""Which character separates the cells. The standard library's csv.Sniffer is fooled by decimal commas."""

import csv
import io
import re
from itertools import islice

import numpy as np

SEPARATORS = ("\t", ";", ",", "|")  # the first wins a tie. Spaces are the last resort

_SAMPLE_LINES = 200  # that show the separator
_BLOCK_BYTES = 1 << 18
_QUOTED = re.compile(rb'"[^"\n]*"')
_DECLARATION = re.compile(r'"?sep=(?P<separator>.)"?[,;\t ]*', re.IGNORECASE)
_DECLARATION_BYTES = 100_000  # a spreadsheet pads that line with a separator for each column
_LINE_LENGTH = 5000  # characters of a line that are enough to judge by
# A cell that holds no separator, or a number whose commas are its own.
_WHOLE_CELL = re.compile(r"[^\t;,|]*|[+-]?[\d. ]*,\d[\d,.]*([eE][+-]?\d+)?%?")
_SPACE_BESIDE_NUMBER = re.compile(r"\d\s+\S|\S\s+[-+.]?\d")


def first_lines(text: bytes) -> list[str]:
    """Of those that are not blank."""
    lines = (line for line in io.BytesIO(text) if line.strip())
    return [line.decode().removesuffix("\n") for line in islice(lines, _SAMPLE_LINES)]


def count_separators(text: bytes, separator: str) -> int:
    """In little memory, and several times quicker than bytes.count."""
    blocks = (text[start : start + _BLOCK_BYTES] for start in range(0, len(text), _BLOCK_BYTES))
    if separator == " ":
        return sum(map(_count_runs_of_blanks, blocks))
    return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(separator))) for block in blocks)


def _count_runs_of_blanks(block: bytes) -> int:
    """Those between two cells of a line, and not within quotes."""
    codes = np.frombuffer(_QUOTED.sub(b"x", block), np.uint8)
    is_blank = (codes == ord(" ")) | (codes == ord("\t"))
    run_starts = np.concatenate([[True], is_blank[1:] != is_blank[:-1]])
    codes = codes[~is_blank | run_starts]  # each run is one blank
    is_text = codes > ord(" ")
    return int(np.count_nonzero(is_text[:-2] & np.isin(codes[1:-1], list(b" \t")) & is_text[2:]))


def declared_separator(text: bytes) -> str | None:
    """From a first line such as sep=; which Excel obeys."""
    first_line = text[:_DECLARATION_BYTES].partition(b"\n")[0]
    declaration = _DECLARATION.fullmatch(first_line.decode(errors="replace"))
    return declaration["separator"] if declaration else None


def find_separator(lines: list[str]) -> str:
    """The one that splits most lines, into cells that are free of the others."""
    sample = [line[:_LINE_LENGTH] for line in lines if line.strip()]
    best = max(SEPARATORS, key=lambda separator: _merit(sample, separator))
    lines_with_best = sum(best in line for line in sample)
    if lines_with_best > len(sample) / 2:
        return best
    spaced_lines = sum(bool(_SPACE_BESIDE_NUMBER.search(line)) for line in sample)
    return " " if spaced_lines > len(sample) / 2 else best


def _merit(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of lines that it splits times the share of cells that are whole, and to break ties their number."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    split_rows = [row for row in rows if len(row) > 1]
    cells = [cell.strip() for row in split_rows for cell in row]
    whole_cells = sum(bool(_WHOLE_CELL.fullmatch(cell)) for cell in cells)
    share_split = len(split_rows) / max(len(rows), 1)
    return share_split * (whole_cells + 1) / (len(cells) + 1), len(cells)
