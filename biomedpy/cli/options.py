"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from biomedpy.data import options as declared

TableFile = Annotated[
    Path, Argument(metavar="TABLE", help="A CSV, TSV, Excel, SPSS, Stata, SAS, ARFF or Parquet file.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The folder that `explore` wrote.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `fit` or `ensemble` wrote.")]
ModelOut = Annotated[Path, Option(metavar="MODEL", help="The model's file. Its page is MODEL.html.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict: a name, or a number from 1.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Flag(NamedTuple):
    annotation: Any
    default: Any = None  # None leaves the library's argument out


def option(kind: Any, metavar: str, help: str, **limits: Any) -> Flag:
    return Flag(Annotated[kind | None, Option(metavar=metavar, help=help, **limits)])


def several(metavar: str, help: str) -> Flag:
    return option(list[str], metavar, f"{help} Repeat for several.")


def switch(flag: str, help: str) -> Flag:
    return Flag(Annotated[bool, Option(flag, help=help)], default=False)


def _table_flags() -> dict[str, Flag]:
    flags = {}
    for name, each in declared.table_options().items():
        if each.shape is declared.Shape.TEXT:
            flags[name] = option(str, each.placeholder, each.help)
        elif each.shape is not declared.Shape.SWITCH:
            flags[name] = several(each.placeholder, each.help)
        elif getattr(declared.TableOptions, name):  # it is on unless it is switched off
            flags[f"no_{name}"] = switch(f"--no-{name}", each.help)
        else:
            flags[name] = Flag(Annotated[bool | None, Option(f"--{name}", help=each.help)])
    return flags


TABLE = _table_flags()
NEW_CASES = {name: TABLE[name] for name in ("sheet", "missing", "numeric", "missing_in", "recode", "encoding", "trust")}
NEW_CASES["transpose"] = Flag(
    Annotated[bool | None, Option(help="Whether the cases are in columns. Default: as in training.")]
)
PLACE = {
    "workers": option(int, "N", "Local threads. Default: every core.", min=1, max=4096),
    "scheduler": option(str, "ADDRESS", "Use a running Dask scheduler."),
    "scheduler_file": option(Path, "FILE", "The same, by its scheduler file."),
    "cluster": option(Path, "FILE", "Start workers as batch jobs, such as Slurm's."),
    "insecure": Flag(
        Annotated[bool | None, Option("--insecure", help="Let your table travel beyond this machine without TLS.")]
    ),
}
FORCE = {"force": switch("--force", "Replace a file that is not an earlier result. An input is never replaced.")}
SENSITIVITY = {"sensitivity": option(float, "X", "Set the threshold for this, such as 0.9. Default: Youden's.")}


def passing(*groups: dict[str, Flag], without: tuple[str, ...] = (), **more: Flag) -> Callable[[Any], Any]:
    """Adds options to a command. Those that were given reach its `**options`, as the library's arguments."""
    added = {name: flag for group in (more, *groups) for name, flag in group.items() if name not in without}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**values: Any) -> None:
            if values.pop("no_header", False):
                values["header"] = False
            command(**{name: value for name, value in values.items() if name not in added or value is not None})

        *parameters, _options = inspect.signature(command).parameters.values()
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=flag.default, annotation=flag.annotation)
            for name, flag in added.items()
        ]
        # typer reads a command's options from these two.
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate
