"""How large a table may be, in any format."""

from biomedpy.errors import InputError

MAX_BYTES = 500_000_000  # unpacked
MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 30_000_000
HEADER_WINDOW = 50  # how many rows from the top may hold the header
FORMATS = "Give a CSV, TSV, Excel, SPSS, Stata, SAS, ARFF or Parquet file."


def check_size(source: str, rows: int, columns: int, cells: int = 0) -> None:
    for count, limit, things in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(rows * columns, cells), MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source}: the table spans more than the limit of {limit:,} {things}. "
                "Keep only the rows and columns that the study needs."
            )


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source}: unpacked, the table is larger than the limit of {MAX_BYTES / 1e6:,.0f} MB. "
            "Keep only the rows and columns that the study needs."
        )
