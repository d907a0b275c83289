"""`biomedpy roc`: ROC statistics for a table of scores from any source."""

from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli.console import say, show, show_json
from biomedpy.cli.table_options import Missing, table_options
from biomedpy.errors import InputError

_PLOT_FORMATS = (".png", ".svg", ".pdf")


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel, ARFF or Parquet file.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The true diagnosis or outcome.")],
    score: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="Higher means more likely positive. Repeat to compare scores.")
    ],
    positive: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="The label to detect, unless it is 1, true or yes.")
    ] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="The patient, if some have several rows.")] = None,
    group_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="The part of the group's cell that names the patient.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also analyse each subgroup, such as site.")] = None,
    sensitivity: Annotated[float, typer.Option(metavar="X", help="Find the threshold that reaches this.")] = 0.9,
    specificity: Annotated[float, typer.Option(metavar="X", help="Find the threshold that reaches this.")] = 0.9,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves, as .png, .svg or .pdf.")] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The first row is data. Columns go by number.")
    ] = False,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    missing: Missing = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the partial areas' bootstrap.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """ROC analysis of scores from any source: areas, thresholds and paired tests."""
    from biomedpy.analysis.roc_summary import Settings, summarise_cases
    from biomedpy.data.scored_cases import read_cases
    from biomedpy.report.roc_text import cautions, describe

    for option, limit in ("--sensitivity", sensitivity), ("--specificity", specificity):
        if not 0 <= limit <= 1:
            raise InputError(f"{option} must be a fraction from 0 to 1, such as 0.9, not {limit:g}.")
    if plot is not None:
        _check_plot(plot, table)
    options = table_options(label, positive, None, no_header, group, group_pattern, sheet, missing=missing)
    cases = read_cases(table, options, score, by)
    summary = summarise_cases(cases, Settings(sensitivity, specificity, seed=seed))
    summary["notes"] = [*cases.notes, *cautions(summary)]

    if plot is not None:
        from biomedpy.report.roc_figure import write_figure

        write_figure(cases, summary, plot)
    if as_json:
        show_json(summary)
    else:
        show(describe(summary) + "\n" * bool(summary["notes"]))
    for note in summary["notes"]:
        say(f"note: {note}")


def _check_plot(plot: Path, table: Path) -> None:
    try:
        if plot.exists() and table.exists() and plot.samefile(table):
            raise InputError(f"{plot}: --plot would overwrite the table. Choose another name, such as roc.png.")
        if plot.suffix.lower() not in _PLOT_FORMATS or plot.is_dir():
            raise InputError(f"{plot}: --plot needs the name of a file that ends in .png, .svg or .pdf.")
        if not plot.parent.is_dir():
            raise InputError(f"{plot}: there is no folder {plot.parent}. Create it, or choose another.")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check the path and its permissions.") from None
