"""How large a table may be, in any format."""

from biomedpy.errors import InputError

MAX_BYTES = 500_000_000  # unpacked
MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 30_000_000
HEADER_WINDOW = 50  # how many rows from the top may hold the header, and how many from the bottom a footer
FORMATS = "Give a CSV, TSV, Excel, SPSS, Stata, SAS, ARFF or Parquet file."

_REMEDY = "Keep only the rows and columns that the study needs."


def check_size(source: str, rows: int, columns: int, cells: int = 0) -> None:
    """`cells` is for a caller that has counted them without knowing the table's width."""
    _check_count(source, rows, MAX_ROWS, "rows")
    _check_count(source, columns, MAX_COLUMNS, "columns")
    _check_count(source, max(rows * columns, cells), MAX_CELLS, "cells")


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source}: unpacked, the table is larger than the limit of {MAX_BYTES / 1e6:,.0f} MB. {_REMEDY}"
        )


def _check_count(source: str, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{source}: the table spans more than the limit of {limit:,} {things}. {_REMEDY}")
