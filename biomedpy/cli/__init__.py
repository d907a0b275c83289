"""The `biomedpy` command. It turns options into arguments, and results into text."""

import gc
import logging
import os
import sys
from contextlib import suppress
from typing import NoReturn

import typer

from biomedpy.cli import console
from biomedpy.cli.console import say
from biomedpy.cli.interrupts import Interrupts
from biomedpy.cli.models import ensemble, export, fit, predict
from biomedpy.cli.runs import engines, explore, report, status
from biomedpy.cli.tables import data, init, roc
from biomedpy.errors import InputError, RunError
from biomedpy.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (explore, status, report, roc, data, init, engines, fit, ensemble, predict, export):  # as in the help
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Explore many classifiers for a biomedical table, and compare them soundly."""
    if version:
        print(__version__)
        raise typer.Exit
    command = context.command.commands[context.invoked_subcommand]  # type: ignore[attr-defined]
    console.flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    gc.set_threshold(100_000)  # at the default, collecting during imports costs half a second
    logger = logging.getLogger("biomedpy")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Messages())
    logger.propagate = False
    logging.getLogger("asyncio").disabled = True  # it reports the timers that Dask leaves behind when it closes
    interrupts = Interrupts()
    try:
        app(prog_name="biomedpy")
    except BaseException as error:
        if interrupts.seen:  # a library may have turned the interrupt into another error
            _leave_now(130, "Interrupted. The same command resumes an `explore`, or a `fit` with --run.")
        if isinstance(error, RunError):
            _leave_now(1, f"error: {error}")
        if not isinstance(error, InputError):
            raise
        say(f"error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # spares the collections at exit, which cost as much again


def _leave_now(status: int, message: str) -> NoReturn:
    """Python's own exit would wait for a thread that is compiling, or inside scikit-learn."""
    with suppress(OSError):  # the terminal may be gone
        say(message)
        sys.stdout.flush()
    os._exit(status)
