"""biomedpy engines"""

from typing import Annotated

import typer

from biomedpy.cli.console import show
from biomedpy.errors import InputError, suggest


def command(
    name: Annotated[str | None, typer.Argument(metavar="[ENGINE]", help="Show this one alone.")] = None,
) -> None:
    """List the training engines, with their settings and defaults."""
    from biomedpy.engines import ENGINES

    if name is not None and name not in ENGINES:
        raise InputError(f"{name} is not an engine. {suggest(name, ENGINES)}")
    for label in [name] if name else ENGINES:
        show(f"{label}: {ENGINES[label].summary}")
        for key, setting in ENGINES[label].settings.items():
            show(f"  {key:<16} {'none' if setting.default is None else setting.default!s:<8} {setting.help}")
        show("")
