"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

TableFile = Annotated[
    Path, Argument(metavar="TABLE", help="A CSV, TSV, Excel, SPSS, Stata, SAS, ARFF or Parquet file.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The folder that `explore` wrote.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `fit` or `ensemble` wrote.")]
ModelOut = Annotated[Path, Option(metavar="MODEL", help="The model's file. Its page is MODEL.html.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict: a name, or a number from 1.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def option(kind: Any, metavar: str, help: str, **limits: Any) -> Any:
    """One that is None unless it is given."""
    return Annotated[kind | None, Option(metavar=metavar, help=help, **limits)], None


def several(metavar: str, help: str) -> Any:
    return option(list[str], metavar, f"{help} Repeat for several.")


def switch(flag: str, help: str) -> Any:
    return Annotated[bool, Option(flag, help=help)], False


TABLE = {
    "positive": several("VALUE", "The label of the condition to detect."),
    "ignore": several("COLUMN", "A column to leave out."),
    "only": several("COLUMN", "A column to use, leaving out all that are not named so."),
    "no_header": switch("--no-header", "The first row is a patient, not the columns' names."),
    "group": option(str, "COLUMN", "The patient's column, if a patient can have several rows."),
    "group_pattern": option(str, "REGEX", "The part of the group's cell that names the patient."),
    "sheet": option(str, "NAME", "A workbook's sheet: a name, or a number from 1."),
    "categorical": several("COLUMN", "A column whose numbers are codes."),
    "missing": several("VALUE", "A value that means unknown, such as -999."),
    "numeric": several("COLUMN", "A column to read as numbers, whatever it looks like."),
    "missing_in": several("COLUMN=VALUE", "A value that means unknown in one column, such as glucose=0."),
    "recode": several("COLUMN:WORD=VALUE", "A word's value, such as 'load:Not detected=0'."),
    "encoding": option(str, "NAME", "The text file's encoding, such as cp1251."),
    "transpose": (Annotated[bool | None, Option("--transpose", help="The cases are in columns.")], None),
    "duplicates": option(str, "keep|drop|group", "What to do with rows that repeat another row."),
}
NEW_CASES = {name: TABLE[name] for name in ("sheet", "missing", "numeric", "missing_in", "recode", "encoding")} | {
    "transpose": (
        Annotated[bool | None, Option(help="Whether the cases are in columns. Default: as in training.")],
        None,
    )
}  # a model knows the rest
SITE = {"site": option(str, "COLUMN", "The column of the hospital or centre. It is never an input.")}
PLACE = {
    "workers": option(int, "N", "Local threads. Default: every core.", min=1, max=4096),
    "scheduler": option(str, "ADDRESS", "Use a running Dask scheduler."),
    "scheduler_file": option(Path, "FILE", "The same, by its scheduler file."),
    "cluster": option(Path, "FILE", "Start workers as batch jobs, such as Slurm's."),
}
FORCE = {"force": switch("--force", "Replace a file that is not an earlier result. An input is never replaced.")}
SENSITIVITY = {"sensitivity": option(float, "X", "Set the threshold for this, such as 0.9. Default: Youden's.")}


def passing(*groups: dict[str, Any], without: tuple[str, ...] = (), **more: Any) -> Callable[[Any], Any]:
    """Adds options to a command. Those that were given reach its `**options`, as the library's arguments."""
    added = {name: each for group in (more, *groups) for name, each in group.items() if name not in without}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**values: Any) -> None:
            if values.pop("no_header", False):
                values["header"] = False
            command(**{name: value for name, value in values.items() if name not in added or value is not None})

        parameters = list(inspect.signature(command).parameters.values())[:-1] + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for name, (kind, default) in added.items()
        ]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate
