"""SPSS, Stata and SAS files, by their own metadata: stored types, display formats, value labels and missing values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.findings import column_remark
from biomedpy.data.formats.display_formats import Scale, are_durations, spell_times, time_scale
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.formats.frame import series_column, spell
from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.limits import check_bytes
from biomedpy.data.formats.raw_cells import BLANKS, Column, TypedColumns, trimmed
from biomedpy.data.formats.readstat import Member, Request, Variable, count_cells, list_members, read_variables
from biomedpy.data.formats.transport import member_spans
from biomedpy.data.formats.value_labels import with_labels
from biomedpy.errors import InputError, suggest


class StatisticalFormat(NamedTuple):
    extension: str  # as pyreadstat calls it
    program: str
    signature: bytes  # a pattern for the file's first bytes

    @property
    def has_members(self) -> bool:
        return self.extension == "xport"

    @property
    def damaged(self) -> str:
        return f"the {self.program} file is cut, damaged or in another `encoding` ({{}}). Export it again."


_FORMATS = (
    StatisticalFormat("sav", "SPSS", rb"\$FL[23]"),
    StatisticalFormat("dta", "Stata", rb"<stata_dta>|[\x68\x69\x6c\x6e-\x73][\x01\x02]\x01"),
    StatisticalFormat("xport", "SAS", rb"HEADER RECORD\*{7}LIB(RARY|V8  ) HEADER"),
    StatisticalFormat("sas7bdat", "SAS", rb"\x00{12}\xc2\xea\x81\x60"),
)
_CELL_BYTES = 100  # of memory in the child process, beside the cell's text


def statistical_format(start: bytes) -> StatisticalFormat | None:
    """From a file's first bytes."""
    return next((each for each in _FORMATS if re.match(each.signature, start)), None)


def read_statistical(
    path: Path, file_format: StatisticalFormat, encoding: str | None, sheet: str | None, expect: Sequence[str]
) -> TypedColumns:
    """`sheet` and the columns' names in `expect` choose among the members of a transport file."""
    size = path.stat().st_size
    check_bytes(str(path), size)
    source = str(path)
    request = Request(file_format.extension, encoding)
    notes: list[Note] = []
    if file_format.has_members and len(member_spans(path)) > 1:
        members = isolated(list_members, path, encoding, needs=3 * size, damaged=file_format.damaged)
        member, notes = _choose_member(path, members, sheet, expect)
        source = f"{path}, dataset {member.name}"
        request = request._replace(member=member.span)

    # The header first, which says how much memory the rest may take.
    cell_count = isolated(count_cells, path, request, needs=3 * size, damaged=file_format.damaged)
    memory = _CELL_BYTES * cell_count + 3 * size
    variables = isolated(read_variables, path, request, needs=memory, damaged=file_format.damaged)
    row_count = max((len(variable.values) for variable in variables), default=0)
    if not row_count:
        raise InputError(f"{source}: the table is empty. It needs a row per patient.")

    columns = []
    for variable in variables:
        scale = None if variable.stored_type == "string" else time_scale(file_format.program, variable.display_format)
        column = _plain_column(variable) if scale is None else _time_column(variable, scale)
        columns.append(column)
        if scale is not None and column.kind == "numeric":
            unit = "seconds" if scale.step == 1 else "milliseconds"
            notes.append(column_remark("duration", variable.name, f"it holds durations, which are read in {unit}."))
    return TypedColumns(source, row_count, columns, notes)


def _choose_member(
    path: Path, members: list[Member], sheet: str | None, expect: Sequence[str]
) -> tuple[Member, list[Note]]:
    """By its name or its number from 1, or else the only one that has the expected columns."""
    names = [member.name for member in members]
    if sheet is not None:
        for number, member in enumerate(members, 1):
            if sheet.strip().casefold() in (member.name.casefold(), str(number)):
                return member, []
        raise InputError(f'{path}: there is no dataset "{sheet}". {suggest(sheet, names)}')

    expected = {name.casefold() for name in expect}
    fitting = [member for member in members if expected <= {name.casefold() for name in member.variables}]
    if len(fitting) != 1:
        raise SheetNeededError(
            f"{path}: the file holds {len(members)} datasets: {', '.join(names)}. "
            "Choose one with `sheet`, by its name or number."
        )
    [chosen] = fitting
    others = ", ".join(member.name for member in members if member is not chosen)
    text = f'Read dataset "{chosen.name}", and not {others}. Set `sheet` to read another.'
    return chosen, [Note("chosen-sheet", text, Severity.ACTION)]


def _plain_column(variable: Variable) -> Column:
    """pyreadstat widens Stata's float, whose 99.9 is not a double's."""
    dtype = np.float32 if variable.stored_type == "float" else None
    column = series_column(pd.Series(variable.values, name=variable.name, dtype=dtype))
    if not variable.labels:
        return column
    labels = {spell(code).strip(BLANKS): label.strip(BLANKS) for code, label in variable.labels.items()}
    return with_labels(column, labels)


def _time_column(variable: Variable, scale: Scale) -> Column:
    """Durations are amounts. Dates are text, like a CSV file's, and give their stored numbers to whoever asks."""
    numbers = np.array(variable.values, dtype=np.float64)
    column = Column(variable.name, cache(lambda: trimmed(spell_times(numbers, scale))), numbers, kind="numeric")
    return column if are_durations(numbers, scale) else replace(column, kind="categorical", coded=True)
