"""`biomedpy report`"""

from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli.console import say, show
from biomedpy.errors import InputError, suggest


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")],
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="improvement, ranges, paired, best, classes, predictions, imbalance or claims."
        ),
    ] = None,
    format: Annotated[str, typer.Option(metavar="NAME", help="text, csv, markdown or latex.")] = "text",
    compare: Annotated[
        str | None, typer.Option(metavar="AXIS=BASELINE", help="What the pairs differ in.  [default: engine=ffsa]")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="AXIS", help="A key of the rows. May be repeated.")] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="test_auc (the default), test_pauc, test_specificity or test_brier."),
    ] = None,
) -> None:
    """Print a run's answer or one of its tables, and write its report.html and results.csv again."""
    from biomedpy import tables
    from biomedpy.report.formats import FORMATS
    from biomedpy.report.page import write_report
    from biomedpy.report.summary import summary
    from biomedpy.store.reader import StoredRun

    if format not in FORMATS:
        raise InputError(f"--format {format}: there is no such format. {suggest(format, FORMATS)}")
    stored = StoredRun(run)
    if table is None and (compare or by or metric or format != "text"):
        table = "improvement" if compare or len(stored.axes.engines) > 1 else "best"
    if table is None:
        show(summary(stored))
    else:
        frame = tables.table(stored, table, compare, by, metric)
        show(FORMATS[format](frame))
        for note in frame.attrs["notes"] if format == "csv" else ():
            say(note)
    try:
        stored.write_results()
        write_report(stored)
    except OSError as error:
        say(f"{run}: the report was not written again ({error.strerror}). Copy the run to a writable folder.")
    else:
        say(f"The report is {run / 'report.html'}")
