"""Chooses a file's reader. The content decides, not the suffix."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from biomedpy.data.formats.archives import ZIP_SIGNATURE, is_archive
from biomedpy.data.formats.arff import is_arff, read_arff
from biomedpy.data.formats.compression import read_unpacked
from biomedpy.data.formats.decoding import as_utf8
from biomedpy.data.formats.delimited.reader import read_delimited
from biomedpy.data.formats.frame import frame_columns
from biomedpy.data.formats.limits import FORMATS
from biomedpy.data.formats.raw_cells import RawCells, TypedColumns
from biomedpy.data.formats.statistical import read_statistical, statistical_format
from biomedpy.data.quoting import beside_refusals
from biomedpy.errors import InputError

Kind = Literal["a DataFrame", "Parquet", "a workbook", "a statistical file", "a SAS library", "ARFF", "delimited text"]

_APPLIES_TO: dict[str, tuple[Kind, ...]] = {
    "encoding": ("delimited text", "ARFF", "a statistical file", "a SAS library"),
    "header": ("delimited text", "a workbook", "a DataFrame"),
    "sheet": ("a workbook", "a SAS library"),
}
_SIGNATURE_BYTES = 64  # at a file's start, which show its format
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"  # also of any workbook that has a password


def open_table(
    source: Path | pd.DataFrame, sheet: str | None, expect: Sequence[str], encoding: str | None, transpose: bool
) -> tuple[Kind, RawCells | TypedColumns]:
    """The kind of source, as messages call it, and its cells. Columns' names in `expect` help to choose a sheet."""
    if isinstance(source, pd.DataFrame):
        return "a DataFrame", frame_columns("DataFrame", source, index_first=transpose)
    try:
        start = _first_bytes(source)
        if _is_parquet(source, start):
            from biomedpy.data.formats.parquet import read_parquet

            return "Parquet", frame_columns(str(source), read_parquet(source), index_first=transpose)
        if _is_workbook(source, start):
            from biomedpy.data.formats.workbook import read_workbook

            return "a workbook", read_workbook(source, sheet, expect)
        file_format = statistical_format(start)
        if file_format is not None:
            columns = read_statistical(source, file_format, encoding, sheet, expect)
            is_one_of_several = columns.source != str(source)
            return ("a SAS library" if is_one_of_several else "a statistical file"), columns
        return _open_text(source, start, encoding)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Check the path and its permissions.") from None


def check_options_apply(source: str, kind: Kind, given: Collection[str], header: bool) -> None:
    """Refuses an option among those `given` that means nothing for this kind of source."""
    for option, kinds in _APPLIES_TO.items():
        if option not in given or kind in kinds:
            continue
        if option != "header":
            raise InputError(f"{source}: `{option}` does not apply to {kind}. Leave it out.")
        if not header:  # these kinds always have one, so only its denial is wrong
            raise InputError(f"{source}: `header=False` does not apply to {kind}. Leave it out.")


def _first_bytes(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is a folder or a device, not a table. {FORMATS}")
    with path.open("rb") as file:
        return file.read(_SIGNATURE_BYTES)


def _is_parquet(path: Path, start: bytes) -> bool:
    """PAR1 is also a gene, which may name a text file's first column. So the next byte or the suffix has to agree."""
    return start.startswith(b"PAR1\x15") or (start.startswith(b"PAR1") and path.suffix.lower() == ".parquet")


def _is_workbook(path: Path, start: bytes) -> bool:
    return start.startswith(_XLS_SIGNATURE) or (start.startswith(ZIP_SIGNATURE) and not is_archive(path, start))


def _open_text(path: Path, start: bytes, encoding: str | None) -> tuple[Kind, RawCells]:
    content, archive_notes = read_unpacked(path, start)
    text, caveats = as_utf8(path, content, encoding)
    del content  # unless it is the text, it is half of the memory in use
    with beside_refusals(caveats):
        grid = read_arff(str(path), text) if is_arff(text) else read_delimited(str(path), text)
    grid.notes += [*archive_notes, *caveats]
    grid.caveats = caveats
    return ("ARFF" if grid.has_declared_header else "delimited text"), grid
