"""The commands that look at a table: data, init and roc."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biomedpy
from biomedpy._utils.text import aligned, counted
from biomedpy.cli.console import quoted, say, show, show_json
from biomedpy.cli.options import FORCE, SITE, TABLE, Json, Label, TableFile, option, passing, several
from biomedpy.errors import InputError

_MOST_FEATURES = 60  # that are listed


@passing(TABLE, SITE)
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
        from biomedpy.data.quoting import condensed

        summary = biomedpy.read_table(table, label, **options).summary
        show_json(summary) if as_json else show(_describe(table, summary))
        for warning in condensed(summary["warnings"]):
            say(f"warning: {warning}")
    elif label or options:
        raise InputError("Give the table that these options describe: biomedpy data TABLE --label COLUMN.")
    elif as_json:
        show_json(biomedpy.list_datasets())
    else:
        listing = biomedpy.list_datasets()
        show(_aligned([list(listing[0]), *(list(entry.values()) for entry in listing)]))
        say("\nbiomedpy data NAME shows a dataset's columns, traps and credit.")


@passing(TABLE, SITE)
def init(
    table: TableFile,
    out: Annotated[Path, Option(metavar="FILE", help="The exploration to write, such as study.yaml.")],
    label: Label = None,
    **options: Any,
) -> None:
    """Write a short exploration that suits a table, ready for explore."""
    biomedpy.write_exploration(table, out, label or "", **options)
    say(f"Wrote {out}. Run it with:\n  biomedpy explore {quoted(str(out))}")


@passing(
    TABLE,
    FORCE,
    without=("ignore", "only", "categorical"),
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
    show_json(found.summary) if as_json else show(found.text + "\n" * bool(found.summary["notes"]))
    for note in found.summary["notes"]:
        say(f"note: {note}")


def _describe(name: str, summary: dict[str, Any]) -> str:
    rows = summary["rows"]
    groups = f" in {summary['groups']:,} groups" if summary["groups"] else ""
    sites = f" at {counted(len(summary['sites']), 'site')}" if summary["sites"] else ""
    heading = f"{name}: {rows:,} rows{groups}{sites}, {len(summary['features']):,} features"
    if "credit" in summary:
        heading += f"\n{summary['description']}.\nCredit: {summary['credit']}."
    classes = [
        [label, count, f"{count / rows:.1%}" + (" (positive)" if label == summary["positive"] else "")]
        for label, count in summary["classes"].items()
    ]
    listed, more = summary["features"][:_MOST_FEATURES], len(summary["features"]) - _MOST_FEATURES
    features = [[each["name"], each["kind"], each["missing"], _values(each)] for each in listed]
    tables = [["class", "rows", "share"], *classes], [["feature", "kind", "missing", "values"], *features]
    return "\n\n".join([heading, *map(_aligned, tables)]) + f"\nand {more:,} more, which --json lists" * (more > 0)


def _values(feature: dict[str, Any]) -> str:
    if feature["kind"] == "numeric":
        return f"{feature['min']:.7g} to {feature['max']:.7g}, mean {feature['mean']:.5g}"
    levels = [f"{level} ({count:,})" for level, count in feature["levels"].items()]
    return ", ".join(levels[:6]) + (f" and {len(levels) - 6} more" if len(levels) > 6 else "")


def _aligned(rows: list[list[Any]]) -> str:
    """Counts to the right, and text to the left. The first row is the header."""
    texts = [[f"{cell:,}" if isinstance(cell, int) else " ".join(cell.split()) for cell in row] for row in rows]
    return aligned(texts, [isinstance(cell, int) for cell in rows[1]])
