"""`biomedpy data`: the bundled datasets, or how a table was understood."""

from pathlib import Path
from typing import Annotated, Any

import typer

from biomedpy.cli import table_options as option
from biomedpy.cli.console import say, show, show_json
from biomedpy.errors import InputError, suggest
from biomedpy.text import aligned


def command(
    table: Annotated[
        str | None, typer.Argument(metavar="[NAME | TABLE]", help="A bundled dataset, or your own file.")
    ] = None,
    label: option.Label = None,
    positive: option.Positive = None,
    ignore: option.Ignore = None,
    no_header: option.NoHeader = False,
    group: option.Group = None,
    group_pattern: option.GroupPattern = None,
    sheet: option.Sheet = None,
    categorical: option.Categorical = None,
    missing: option.Missing = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the bundled datasets, or show how a table is understood."""
    from biomedpy.data.bundled import BUNDLED, load_bundled
    from biomedpy.data.summary import summarise

    given = (label, positive, ignore, no_header, group, group_pattern, sheet, categorical, missing)
    if table is None:
        if any(given):
            raise InputError("Give the table that these options describe: biomedpy data TABLE --label COLUMN.")
        return _list_bundled(as_json)
    if table in BUNDLED and not any(given):
        about = BUNDLED[table]
        summary = summarise(load_bundled(table))
        summary.update(description=about.description, credit=about.credit)
        summary["warnings"] += about.traps
    else:
        from biomedpy.data.cells import read_cells
        from biomedpy.data.load import load_table

        path = Path(table)
        if table in BUNDLED and not path.exists():
            raise InputError(f"{table} is a bundled dataset, whose columns are fixed. Leave out the table's options.")
        if not path.suffix and not path.exists():
            raise InputError(f"{table}: there is no such file or bundled dataset. {suggest(table, BUNDLED)}")
        if label is None:
            names = read_cells(path, not no_header, sheet).names
            listed = ", ".join(names[:50]) + (", ..." if len(names) > 50 else ".")
            raise InputError(f"{table}: say which column to predict, with --label COLUMN. The columns are {listed}")
        summary = summarise(load_table(path, option.table_options(*given)))

    if as_json:
        show_json(summary)
    else:
        show(_describe(table, summary))
    for warning in summary["warnings"]:
        say(f"warning: {warning}")


def _list_bundled(as_json: bool) -> None:
    from biomedpy.data.bundled import BUNDLED, load_bundled

    listing = []
    for name, about in BUNDLED.items():
        table = load_bundled(name)
        sizes = {"rows": len(table.labels), "features": len(table.features), "classes": len(table.classes)}
        listing.append({"name": name, **sizes, "description": about.description})
    if as_json:
        show_json(listing)
    else:
        show(_aligned([list(listing[0]), *(list(entry.values()) for entry in listing)]))
        say("\nbiomedpy data NAME shows a dataset's columns, traps and credit.")


def _describe(name: str, summary: dict[str, Any]) -> str:
    rows = summary["rows"]
    groups = f" in {summary['groups']:,} groups" if summary["groups"] else ""
    heading = f"{name}: {rows:,} rows{groups}, {len(summary['features']):,} features"
    if "credit" in summary:
        heading += f"\n{summary['description']}.\nCredit: {summary['credit']}."
    classes = [
        [label, count, f"{count / rows:.1%}" + (" (positive)" if label == summary["positive"] else "")]
        for label, count in summary["classes"].items()
    ]
    features = [[each["name"], each["kind"], each["missing"], _values(each)] for each in summary["features"]]
    tables = [["class", "rows", "share"], *classes], [["feature", "kind", "missing", "values"], *features]
    return "\n\n".join([heading, *map(_aligned, tables)])


def _values(feature: dict[str, Any]) -> str:
    if feature["kind"] == "numeric":
        return f"{feature['min']:.7g} to {feature['max']:.7g}, mean {feature['mean']:.5g}"
    levels = [f"{level} ({count:,})" for level, count in feature["levels"].items()]
    return ", ".join(levels[:6]) + (f" and {len(levels) - 6} more" if len(levels) > 6 else "")


def _aligned(rows: list[list[Any]]) -> str:
    """Counts to the right, and text to the left. The first row is the header."""
    texts = [[f"{cell:,}" if isinstance(cell, int) else " ".join(cell.split()) for cell in row] for row in rows]
    return aligned(texts, [isinstance(cell, int) for cell in rows[1]])
