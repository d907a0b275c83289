"""The options that say how to read a table, shared by `data`, `init` and `fit`."""

from typing import TYPE_CHECKING, Annotated

import typer

from biomedpy.errors import InputError

if TYPE_CHECKING:
    from biomedpy.data.table import TableOptions

Label = Annotated[
    str | None, typer.Option("--label", metavar="COLUMN", help="The column to predict: a name, or a number from 1.")
]
Positive = Annotated[
    list[str] | None,
    typer.Option("--positive", metavar="VALUE", help="The label of the condition to detect. Repeat for several."),
]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", metavar="COLUMN", help="A column to leave out. Repeat for several.")
]
NoHeader = Annotated[bool, typer.Option("--no-header", help="The first row is a patient, not the columns' names.")]
Group = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help="The patient's column, if a patient can have several rows."),
]
GroupPattern = Annotated[
    str | None,
    typer.Option("--group-pattern", metavar="REGEX", help="The part of the group's cell that names the patient."),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="SHEET", help="A workbook's sheet: a name, or a number from 1.")
]
Categorical = Annotated[
    list[str] | None,
    typer.Option("--categorical", metavar="COLUMN", help="A column whose numbers are codes. Repeat for several."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option("--missing", metavar="VALUE", help="A value that means unknown, such as -999. Repeat for several."),
]


def table_options(
    label: str | None,
    positive: list[str] | None = None,
    ignore: list[str] | None = None,
    no_header: bool = False,
    group: str | None = None,
    group_pattern: str | None = None,
    sheet: str | None = None,
    categorical: list[str] | None = None,
    missing: list[str] | None = None,
) -> "TableOptions":
    from biomedpy.data.table import TableOptions

    if label is None:
        raise InputError("Say which column to predict, with --label COLUMN.")
    return TableOptions(
        label=label,
        positive=tuple(positive or ()),
        ignore=tuple(ignore or ()),
        group=group,
        group_pattern=group_pattern,
        header=not no_header,
        sheet=sheet,
        categorical=tuple(categorical or ()),
        missing=tuple(missing or ()),
    )
