"""Chooses a file's reader. The content decides, not the suffix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from biomedpy.data.formats.arff import is_arff, read_arff
from biomedpy.data.formats.decoding import ASSUMED, only_member, read_utf8
from biomedpy.data.formats.delimited import read_delimited
from biomedpy.data.formats.frame import frame_columns
from biomedpy.data.formats.limits import FORMATS
from biomedpy.data.formats.raw_cells import RawCells, Typed
from biomedpy.data.formats.statistical import read_statistical, statistical_kind
from biomedpy.data.quoting import beside_refusals
from biomedpy.errors import InputError

Kind = Literal["a DataFrame", "Parquet", "a workbook", "a statistical file", "ARFF", "delimited text"]


def open_table(
    source: Path | pd.DataFrame, sheet: str | None, expect: Sequence[str], encoding: str | None, transpose: bool
) -> tuple[Kind, RawCells | Typed]:
    if isinstance(source, pd.DataFrame):
        return "a DataFrame", frame_columns("DataFrame", source, transpose)
    try:
        if source.exists() and not source.is_file():
            raise InputError(f"{source}: this is a folder or a device, not a table. {FORMATS}")
        with source.open("rb") as file:
            start = file.read(64)
        if start[:5] == b"PAR1\x15" or (start[:4] == b"PAR1" and source.suffix.lower() == ".parquet"):
            from biomedpy.data.formats.parquet import read_parquet

            return "Parquet", frame_columns(str(source), read_parquet(source), transpose)
        if start[:4] == b"\xd0\xcf\x11\xe0" or (start[:4] == b"PK\x03\x04" and not only_member(source)):
            from biomedpy.data.formats.workbook import read_workbook

            return "a workbook", read_workbook(source, sheet, expect)
        if kind := statistical_kind(start):
            return "a statistical file", read_statistical(source, kind, encoding)
        text, assumed = read_utf8(source, start, encoding)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Check the path and its permissions.") from None
    with beside_refusals(notes := [ASSUMED] * assumed):
        grid = (read_arff if is_arff(text) else read_delimited)(str(source), text)
    grid.notes += notes
    return "delimited text" if grid.declared is None else "ARFF", grid
