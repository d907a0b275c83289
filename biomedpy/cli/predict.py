"""biomedpy predict"""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from biomedpy.cli.console import say
from biomedpy.cli.model_options import Force, ModelFile
from biomedpy.cli.table_options import Missing, Sheet
from biomedpy.errors import InputError
from biomedpy.text import printable, spreadsheet_cell


def command(
    model: ModelFile,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="New cases. Columns are matched by name.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to copy, such as an ID. Repeat for several.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV file. Default: standard output.")] = None,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether it has a header. Default: as in training.")
    ] = None,
    sheet: Sheet = None,
    missing: Missing = None,
    force: Force = False,
) -> None:
    """Predict each row of a table with a saved model."""
    from biomedpy.model.file import read_model
    from biomedpy.model.model import calls
    from biomedpy.outputs import check_output, writing

    classifier = read_model(model)
    classifier = replace(classifier, missing=(*classifier.missing, *(missing or ())))
    cells, classes = classifier.read(table, header, sheet), classifier.classes
    if out:
        check_output(out, [model, table], lambda start: _is_predictions(start, cells.names), force)
        if out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
            raise InputError(f"{out}: predictions are written as CSV. Name the file {out.stem}.csv.")
    kept = list(dict.fromkeys(cells.find(column, "kept") for column in keep or ()))
    ours = ["prediction", *(["probability"] if len(classes) == 2 else (f"probability_{name}" for name in classes))]
    names = [name if (name := cells.names[column]) not in ours else f"{name}_kept" for column in kept]
    chances = classifier.probabilities(classifier.encode(cells))

    def safe(text: str) -> str:
        return spreadsheet_cell(printable(text) if out is None and sys.stdout.isatty() else text)

    labels = list(map(safe, classes))
    columns = [map(safe, cells.text(column)) for column in kept]
    predicted = (labels[call] for call in calls(chances, classifier.threshold))
    rows = [map(safe, [*names, *ours]), *zip(*columns, predicted, *chances.T.tolist(), strict=True)]
    if out is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
        return
    with writing(out) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    say(f"Wrote {len(cells):,} prediction{'s' * (len(cells) > 1)} to {out}")


def _is_predictions(start: bytes, copied: tuple[str, ...]) -> bool:
    """Not if the user has since added a column, which the table could not supply again."""
    names = next(csv.reader(start.decode(errors="replace").splitlines()[:1]))
    known = {"prediction", *map(spreadsheet_cell, copied)}
    others = [name for name in names if name.removesuffix("_kept") not in known]
    return "prediction" in names and bool(others) and all(name.startswith("probability") for name in others)
