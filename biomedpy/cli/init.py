"""`biomedpy init`: a first exploration for a table."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli import table_options as option
from biomedpy.cli.console import say
from biomedpy.errors import InputError


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel, ARFF or Parquet file.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The exploration to write, such as study.yaml.")],
    label: option.Label = None,
    positive: option.Positive = None,
    ignore: option.Ignore = None,
    no_header: option.NoHeader = False,
    group: option.Group = None,
    group_pattern: option.GroupPattern = None,
    sheet: option.Sheet = None,
    categorical: option.Categorical = None,
    missing: option.Missing = None,
) -> None:
    """Write a short exploration that suits a table, ready for explore."""
    from biomedpy.data.load import load_table
    from biomedpy.exploration.template import draft

    options = option.table_options(
        label, positive, ignore, no_header, group, group_pattern, sheet, categorical, missing
    )
    loaded = load_table(table, options)
    text = draft(loaded, table, options, out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise InputError(f"{error.filename} already exists, and is left as it is. Choose another --out.") from None
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}. Choose another --out.") from None
    for note in loaded.notes:
        say(f"warning: {note}")
    say(f"Wrote {out}. Run it with:\n  biomedpy explore {shlex.quote(str(out))}")
