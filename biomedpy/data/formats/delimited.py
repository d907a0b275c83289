"""CSV and its relatives: cells split by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from biomedpy.data.formats.limits import HEADER_WINDOW, check_size
from biomedpy.data.formats.raw_cells import BLANKS, RawCells, collect, laid_out
from biomedpy.errors import InputError

_SEPARATORS = "\t;,|"
_SAMPLE = 200  # lines that show the separator
_BLOCK = 1 << 18
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)  # Excel's first line
_WHOLE_CELL = re.compile(r"[^\t;,|]*|[+-]?[\d. ]*,\d[\d,.]*([eE][+-]?\d+)?%?")


def read_delimited(source: str, text: bytes) -> RawCells:
    first = [line.decode().removesuffix("\n") for line in islice(filter(bytes.strip, io.BytesIO(text)), _SAMPLE)]
    if declared := _DECLARATION.fullmatch(text[:100_000].partition(b"\n")[0].decode(errors="replace")):
        separator, text = declared[1], text[len(declared[0].encode()) :]
    else:
        separator = _find_separator(first)
    rows = _count(text, "\n") + 1
    check_size(source, rows - 2, 1)  # before any splitting, so that a huge file is refused quickly
    if separator in _SEPARATORS:
        check_size(source, rows - 2, _count(text, separator) // rows + 1)
    grid = _read_by_columns(source, text, separator, rows) or collect(source, _rows(source, text, separator))
    grid.separator = separator
    grid.quoted = bool(first) and first[-1].startswith('"')
    return grid


def _count(text: bytes, character: str) -> int:
    """Several times quicker than bytes.count."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + _BLOCK] == ord(character))) for at in range(0, len(text), _BLOCK))


def _read_by_columns(source: str, text: bytes, separator: str, rows: int) -> RawCells | None:
    """What `_rows` would give, several times sooner. Arrow reads all but the ends, where titles and totals are.

    None unless those lines are equally wide, and every quote is around a whole cell on one line.
    """
    if rows < _SAMPLE or separator not in _SEPARATORS or (b'"' in text and not _has_plain_quotes(text, separator)):
        return None
    start, stop = 0, len(text)
    for _ in range(HEADER_WINDOW):
        start, stop = text.index(b"\n", start) + 1, text.rindex(b"\n", 0, stop)
    _, model = next(_rows(source, text[start : text.index(b"\n", start)], separator), (0, []))
    names = list(map(str, range(len(model))))
    if not 1 < len(names) <= 1000:
        return None
    try:
        body = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(start, stop - start)),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(body) != rows - 2 * HEADER_WINDOW:  # it skipped an empty line
        return None
    ends = [*_rows(source, text[:start], separator), *_rows(source, text[stop + 1 :], separator, rows - HEADER_WINDOW)]
    above, widest = sum(line <= HEADER_WINDOW for line, _ in ends), max(len(names), *(len(row) for _, row in ends), 0)
    check_size(source, len(body) + len(ends), widest)
    pieces = []
    for at in range(widest):
        rim = pa.array([row[at] if at < len(row) else "" for _, row in ends], pa.string())
        pieces += [rim[:above], *(body[at].chunks if at < len(names) else [pa.repeat("", len(body))]), rim[above:]]
    cells = pa.concat_arrays([*pieces, pa.array([""])])
    height = len(body)
    del body, pieces
    if pc.max(pc.binary_length(cells)).as_py() > csv.field_size_limit():
        return None
    if not text.isascii() or any(blank.encode() in text for blank in set(BLANKS) - {"\n", separator} if blank < "\x80"):
        cells = pc.utf8_trim(cells, BLANKS)
    lines = np.insert(np.array([line for line, _ in ends], int), above, np.arange(height) + HEADER_WINDOW + 1)
    widths = np.insert(np.array([len(row) for _, row in ends], int), above, np.full(height, len(names)))
    return laid_out(source, cells, np.arange(len(cells) - 1, dtype=np.int32).reshape(widest, -1).T, lines, widths)


def _has_plain_quotes(text: bytes, separator: str) -> bool:
    cell = f'("([^"\n]|"")*"|[^"{separator}\n]*)'
    return bool(pc.match_substring_regex(pa.scalar(text), f"^{cell}([{separator}\n]{cell})*$").as_py())


def _find_separator(lines: list[str]) -> str:
    """The one that splits most lines, into cells free of the others. csv.Sniffer is fooled by decimal commas."""
    sample = [line[:5000] for line in lines if line.strip()]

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


def _rows(source: str, text: bytes, separator: str, above: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells, where the text starts below so many lines."""
    lines = text.decode().split("\n")
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    elif separator != "\t":  # csv skips spaces before an opening quote, but not tabs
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
                yield above + start + 1, cells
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
