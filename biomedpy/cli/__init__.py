"""The `biomedpy` command. Each command imports the library inside its function, so that `--help` is quick."""

import logging
import os
import signal
import sys
from importlib import import_module

import typer

from biomedpy.cli.console import say
from biomedpy.errors import InputError, RunError
from biomedpy.version import __version__

# In the order of the help page. Each is a module here with a function called `command`.
COMMANDS: tuple[str, ...] = ("explore", "status", "report", "roc", "data", "init", "engines")

_INTERRUPTED = 130  # typer's exit status after Ctrl-C

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in COMMANDS:
    app.command(_name)(import_module(f"biomedpy.cli.{_name}").command)


@app.callback(invoke_without_command=True)
def _root(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Explore many classifiers for a biomedical table, and compare them soundly."""
    if version:
        print(__version__)
        raise typer.Exit


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main() -> None:
    logger = logging.getLogger("biomedpy")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Messages())
    logger.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` also cancels batch jobs
    try:
        app(prog_name="biomedpy")
    except (InputError, RunError) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as leaving:
        if leaving.code != _INTERRUPTED:
            raise
        say("Interrupted. Stored trials are safe, and the same command resumes a run.")
        os._exit(_INTERRUPTED)  # Python would wait for a thread that is compiling, or inside scikit-learn
