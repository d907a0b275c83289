"""What `data` prints."""

from typing import Any

from biomedpy._utils.text import aligned, counted

_MOST_FEATURES = 60  # that are listed
_MOST_LEVELS = 6


def describe_table(name: str, summary: dict[str, Any]) -> str:
    """From the summary that `biomedpy.read_table` gives."""
    classes = [["class", "rows", "share"]]
    for label, count in summary["classes"].items():
        mark = " (positive)" if label == summary["positive"] else ""
        classes.append([label, count, f"{count / summary['rows']:.1%}{mark}"])

    features = [["feature", "kind", "missing", "values"]]
    for feature in summary["features"][:_MOST_FEATURES]:
        features.append([feature["name"], feature["kind"], feature["missing"], _values(feature)])

    text = "\n\n".join([_heading(name, summary), _as_table(classes), _as_table(features)])
    unlisted = len(summary["features"]) - _MOST_FEATURES
    return f"{text}\nand {unlisted:,} more, which --json lists" if unlisted > 0 else text


def describe_datasets(listing: list[dict[str, Any]]) -> str:
    return _as_table([list(listing[0]), *(list(entry.values()) for entry in listing)])


def _heading(name: str, summary: dict[str, Any]) -> str:
    groups = f" in {summary['groups']:,} groups" if summary["groups"] else ""
    sites = f" at {counted(len(summary['sites']), 'site')}" if summary["sites"] else ""
    heading = f"{name}: {summary['rows']:,} rows{groups}{sites}, {len(summary['features']):,} features"
    if "credit" in summary:
        heading += f"\n{summary['description']}.\nCredit: {summary['credit']}."
    return heading


def _values(feature: dict[str, Any]) -> str:
    if feature["kind"] == "numeric":
        return f"{feature['min']:.7g} to {feature['max']:.7g}, mean {feature['mean']:.5g}"
    levels = [f"{level} ({count:,})" for level, count in feature["levels"].items()]
    more = f" and {len(levels) - _MOST_LEVELS} more" if len(levels) > _MOST_LEVELS else ""
    return ", ".join(levels[:_MOST_LEVELS]) + more


def _as_table(rows: list[list[Any]]) -> str:
    """Counts to the right, and text to the left. The first row is the header."""
    texts = [[f"{cell:,}" if isinstance(cell, int) else " ".join(cell.split()) for cell in row] for row in rows]
    return aligned(texts, [isinstance(cell, int) for cell in rows[1]])
