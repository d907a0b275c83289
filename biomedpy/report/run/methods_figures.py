"""The tuned methods' curves and net benefit, for each dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from biomedpy.comparison.chosen_predictions import Method, each_method, has_natural_prevalence, rarest_class
from biomedpy.comparison.frames import cell_numbers, distinct
from biomedpy.comparison.grid import Grid
from biomedpy.comparison.mean_roc import method_roc
from biomedpy.comparison.method_estimates import has_selected_sites
from biomedpy.comparison.setting_text import describe
from biomedpy.report.blocks import Block, one_line
from biomedpy.report.net_benefit import net_benefit_table
from biomedpy.report.plots.decision import Decider
from biomedpy.report.plots.style import PALETTE
from biomedpy.report.run.curves_figure import LINE_STYLES, MAX_SERIES, Series, curves_figure, roc_figure
from biomedpy.report.run.findings import Comparison
from biomedpy.resampling.designs import BySite
from biomedpy.stats.net_benefit import net_benefits, thresholds_for

NAME = "methods"

_BENEFIT_NOTE = (
    "Net benefit is true positives per patient, less the false ones weighted by the threshold's odds. A method is "
    "useful at a threshold where it beats both treating all and treating none, whose net benefit is 0."
)


def curves_and_benefit(comparison: Comparison, wanted: range) -> Iterator[Block]:
    """For some of the datasets, numbered from 0. Each way to split one counts as a dataset."""
    choices = comparison.choices
    keys = [key for key in choices.keys if key in choices.grid.design_axes]
    varying = [key for key in keys if choices.chosen[key].nunique(dropna=False) > 1]
    cells = cell_numbers(choices.chosen, keys)
    count = int(cells.max()) + 1
    for number in range(wanted.start, min(wanted.stop, count)):
        of_cell = choices.where(cells == number)
        searches = of_cell.chosen["search"].unique()
        shown = of_cell.where(of_cell.chosen["search"].isin(searches[:MAX_SERIES]))
        methods = [method for method in each_method(shown) if method.sets]
        if not methods:
            continue
        title = describe(methods[0].about, varying)
        caption = _caption(choices.grid, methods[0]) if number == 0 else "The same curves."
        if title:
            caption = f"{title}. {caption}"
        if len(methods) < len(searches):
            caption += f" Of {len(searches)} methods, {len(methods)} are drawn."
        if number == wanted.stop - 1 and count > wanted.stop:
            caption += f' Of {count:,} such figures, Run.figure("{NAME}-{number + 2}") gives the next.'
        yield from _blocks(comparison, f"{NAME}-{number + 1}" if number else NAME, methods, title, caption)


def _caption(grid: Grid, method: Method) -> str:
    has_several_classes = rarest_class(method.dataset) is not None
    text = (
        "Each method's held-out predictions, by the configuration that was chosen without those rows. ROC curves are "
        f"averaged over the splits{' and the classes' if has_several_classes else ''}."
    )
    if has_selected_sites(grid, method):
        return text
    text += " A point of a calibration curve is a bin of rows, and lies on the diagonal if the risks are right."
    return f"{text} Calibration is that of the rarest class." if has_several_classes else text


def _blocks(comparison: Comparison, name: str, methods: list[Method], title: str, caption: str) -> Iterator[Block]:
    series = _series(comparison, methods)
    grid = comparison.choices.grid
    if has_selected_sites(grid, methods[0]):
        yield roc_figure(name, series, f"{caption} The risks are not judged, because {BySite.SELECTED}.", title)
        return

    pooled = [method.pooled() for method in methods]
    prevalence = pooled[0].observed_risk
    is_yes_or_no = rarest_class(methods[0].dataset) is None
    if not (is_yes_or_no and has_natural_prevalence(grid, methods[0].positions[0]) and 0 < prevalence < 1):
        yield curves_figure(name, series, caption, title=title)
        return

    deciders = [
        Decider(each.label, rows.truth, rows.risks, rows.weights, threshold=None, look=each.look)
        for each, rows in zip(series, pooled, strict=True)
    ]
    yield curves_figure(name, series, caption, deciders, title)
    thresholds = thresholds_for(prevalence)
    benefits = {
        one_line(each.label): net_benefits(each.truth, each.risks, thresholds, each.weights) for each in deciders
    }
    numeric = [False, *(True for _ in thresholds)]
    yield replace(net_benefit_table(benefits, prevalence), notes=[_BENEFIT_NOTE], numeric=numeric)


def _series(comparison: Comparison, methods: list[Method]) -> list[Series]:
    """Where each engine has a few ways to balance, its colour is the engine's and its dashes are the way's."""
    engines = distinct(method.about.get("engine") for method in methods)
    ways = distinct(method.about["method"] for method in methods)
    are_few = 1 < len(engines) <= len(PALETTE) and len(engines) * len(ways) >= len(methods)
    is_by_engine = comparison.choices.axis == "balance" and are_few and len(ways) <= len(LINE_STYLES)

    series = []
    for position, method in enumerate(methods):
        line_style, color = divmod(position, len(PALETTE))
        if is_by_engine:
            line_style, color = ways.index(method.about["method"]), engines.index(method.about["engine"])
        assert method.sets
        label = _label(comparison, method.about)
        series.append(Series(label, method_roc(method), method.sets, method.calibrated_column, color, line_style))
    return series


def _label(comparison: Comparison, about: dict[Any, Any]) -> str:
    choices = comparison.choices
    values = {key: about[key] for key in choices.keys if key not in choices.grid.design_axes}
    values[choices.axis] = about["method"]
    if "engine" in values:
        values = {"engine": comparison.engine_names[values.pop("engine")]} | values
    return ", ".join(map(str, values.values()))
