"""The commands that look at a table: data, init and roc."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biomedpy
from biomedpy._utils.arguments import shell_quoted
from biomedpy._utils.notes import Severity
from biomedpy.cli.console import say, show, show_json, show_with_notes
from biomedpy.cli.options import FORCE, TABLE, Json, Label, TableFile, option, passing, several
from biomedpy.cli.table_text import describe_datasets, describe_table
from biomedpy.errors import InputError


@passing(TABLE)
def data(
    table: Annotated[
        str | None, Argument(metavar="[NAME | TABLE]", help="A bundled dataset, or your own file.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """List the bundled datasets, or show how a table is understood."""
    if table is not None:
        _show_table(table, label, as_json, options)
    elif label or options:
        raise InputError("Give the table that these options describe: biomedpy data TABLE --label COLUMN.")
    elif as_json:
        show_json(biomedpy.list_datasets())
    else:
        show(describe_datasets(biomedpy.list_datasets()))
        say("\nbiomedpy data NAME shows a dataset's columns, traps and credit.")


def _show_table(table: str, label: str | None, as_json: bool, options: dict[str, Any]) -> None:
    from biomedpy.data.quoting import condensed

    understood = biomedpy.read_table(table, label, **options)
    if as_json:
        show_json(understood.summary)
    else:
        show(describe_table(table, understood.summary))
    findings = condensed(understood.warnings)
    refusals = [note for note in findings if note.severity == Severity.REFUSAL]
    for note in findings:
        if note.severity != Severity.REFUSAL:
            say(f"warning: {note}")
    if refusals:  # last, where a terminal leaves them in view
        say("\nNothing is trained on this table until the following is settled.")
    for note in refusals:
        say(f"warning: {note}")


@passing(TABLE)
def init(
    table: TableFile,
    out: Annotated[Path, Option(metavar="FILE", help="The exploration to write, such as study.yaml.")],
    label: Label = None,
    **options: Any,
) -> None:
    """Write a short exploration that suits a table, ready for explore."""
    biomedpy.write_exploration(table, out, label or "", **options)
    say(f"Wrote {out}. Run it with:\n  biomedpy explore {shell_quoted(str(out))}")


@passing(
    TABLE,
    FORCE,
    without=("ignore", "only", "categorical", "site"),
    lower=several("COLUMN", "A score whose low values mean positive."),
    by=several("COLUMN", "Also analyse each subgroup, such as site."),
    plot=option(Path, "FILE", "Draw the curves, as .png, .svg or .pdf."),
)
def roc(
    table: TableFile,
    label: Annotated[str, Option(metavar="COLUMN", help="The true diagnosis or outcome.")],
    score: Annotated[
        list[str], Option(metavar="COLUMN", help="Higher means more likely positive. Repeat to compare scores.")
    ],
    sensitivity: Annotated[float, Option(metavar="X", help="Find the threshold that reaches this.")] = 0.9,
    specificity: Annotated[float, Option(metavar="X", help="Find the threshold that reaches this.")] = 0.9,
    seed: Annotated[int, Option(metavar="N", min=0, help="For the partial areas' bootstrap.")] = 0,
    as_json: Json = False,
    **options: Any,
) -> None:
    """ROC analysis of scores from any source: areas, thresholds and paired tests."""
    found = biomedpy.analyse_roc(
        table, label, score, sensitivity=sensitivity, specificity=specificity, seed=seed, **options
    )
    show_with_notes(found.text, found.summary, as_json)
