"""The leading method, class by class."""

from collections.abc import Iterator
from itertools import islice

from biomedpy.comparison.chosen_predictions import each_method, leaders
from biomedpy.comparison.grid import classes_of
from biomedpy.comparison.mean_roc import mean_roc
from biomedpy.comparison.method_estimates import has_selected_sites
from biomedpy.comparison.per_class import PER_CLASS_NOTE, confusion_matrix, per_class, with_thresholds
from biomedpy.comparison.setting_text import describe
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Block, Chapter, DisplayTable, Picture, one_line
from biomedpy.report.formats import table_block
from biomedpy.report.plots.style import PALETTE
from biomedpy.report.run.curves_figure import MAX_SERIES, Series, curves_figure, roc_figure
from biomedpy.report.run.findings import Comparison, Findings

_MAX_CLASS_REPORTS = 4
_MAX_CLASSES_IN_MATRIX = 30


def each_class(found: Findings) -> Chapter | None:
    """For datasets of several classes, or for a run's only dataset."""
    datasets = found.grid.run.provenance.datasets
    fewest_classes = 2 if len(datasets) == 1 else 3
    wanted = [dataset.name for dataset in datasets if len(classes_of(dataset)) >= fewest_classes]
    if not wanted or found.engines is None:
        return None
    comparison = found.engines
    return Chapter("classes", "Each class", lambda: _blocks(comparison, wanted))


def _blocks(comparison: Comparison, datasets: list[str]) -> Iterator[Block]:
    choices, grid = comparison.choices, comparison.choices.grid
    is_wanted = choices.chosen["dataset"].isin(datasets)
    if not is_wanted.any():
        return
    leading = each_method(leaders(choices.where(is_wanted), grid.data_axes))
    for number, method in enumerate(islice(leading, _MAX_CLASS_REPORTS), 1):
        if method.sets is None:
            continue
        classes = method.dataset.classes
        label = f"{comparison.name(method.about['method'])} on {describe(method.about, choices.keys)}"
        sets = with_thresholds(grid, method)
        if len(classes) > 2:
            yield _class_curves(f"classes-{number}", label, classes, sets, has_selected_sites(grid, method))
        table = per_class(classes, sets)
        table.attrs["notes"] = [PER_CLASS_NOTE]
        yield table_block(one_line(f"By {label}, which has the highest AUC"), table)
        if len(classes) <= _MAX_CLASSES_IN_MATRIX:
            yield _confusion_table(classes, sets)


def _class_curves(name: str, label: str, classes: list[str], sets: list[Predictions], are_selected: bool) -> Picture:
    drawn = classes[:MAX_SERIES]
    series = []
    for column, class_name in enumerate(drawn):
        line_style, color = divmod(column, len(PALETTE))
        series.append(Series(f"class {class_name}", mean_roc(sets, [column]), sets, column, color, line_style))
    which = "Each class" if drawn == classes else f"Each of the first {len(drawn)} classes"
    draw = roc_figure if are_selected else curves_figure
    return draw(name, series, f"{which} against the rest, by {label}.")


def _confusion_table(classes: list[str], sets: list[Predictions]) -> DisplayTable:
    names = [one_line(name) for name in classes]
    rows = []
    shades = []
    for name, counts in zip(names, confusion_matrix(len(names), sets), strict=True):
        rows.append([name, *(f"{count:,}" for count in counts)])
        shades.append([0, *(counts / max(counts.sum(), 1))])
    return DisplayTable(
        ["true class", *names],
        rows,
        title="Confusion matrix",
        notes=["Rows are the true classes, and columns the predicted ones. A cell is shaded by its share of its row."],
        numeric=[False, *(True for _ in names)],
        shades=shades,
    )
