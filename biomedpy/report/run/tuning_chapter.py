"""Methods, or sets of columns, each at its best: the answer that a researcher came for."""

from collections.abc import Iterator

import pandas as pd

from biomedpy.comparison.baseline import first_value
from biomedpy.comparison.choosing import Choices
from biomedpy.comparison.edges import CHOICE_AT_EDGE, edge_notes
from biomedpy.comparison.frames import count_cells
from biomedpy.comparison.ranks import ranks
from biomedpy.comparison.tuning import choices_table, tuned
from biomedpy.errors import InputError
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.settings_figure import settings_figure
from biomedpy.report.run.tuning_figures import differences_figure, ranks_figure
from biomedpy.report.run.tuning_text import ranking, standings, verdicts

_MAX_EDGE_NOTES = 4
_MAX_TEXT_ROWS = 40
_MAX_UNSORTABLE_ROWS = 12
_MAX_CHOICE_ROWS = 100
_DETAILS = ["p_unadjusted", "test", "chosen_on", "baseline_configurations", "splits"]  # for `--table tuned` alone


def tuned_engines(found: Findings) -> Chapter | None:
    """None unless there is something to tune, or inner folds were asked for."""
    grid = found.grid
    choices = found.choices("engine")
    if choices is None or not (choices.has_searches or grid.is_nested):
        return None
    if grid.trials["engine"].nunique() > 1:
        return _comparison(choices, grid.baseline, "tuned", "Each method at its best")

    # Of one engine, the best configuration's corrected estimate says the same unless the choice was nested.
    paragraphs = []
    if choices.is_nested and "columns" not in grid.study:
        paragraphs.append(standings(choices))
    paragraphs += edge_notes(choices)[:_MAX_EDGE_NOTES]
    return Chapter("tuned", "The settings", lambda: _settings(choices), paragraphs)


def column_sets(found: Findings) -> Chapter | None:
    choices = found.choices("columns") if "columns" in found.grid.study else None
    if choices is None:
        return None
    return _comparison(choices, first_value(found.grid, "columns"), "columns", "Sets of columns compared")


def _comparison(choices: Choices, baseline: str, anchor: str, title: str) -> Chapter | None:
    try:
        table = tuned(choices, baseline)
    except InputError:
        return None
    ranked = _ranks(choices, table)
    compares_engines = choices.axis == "engine"

    # Choices at an edge are told in the answer, so the table need not repeat them.
    at_edges = [note for note in table.attrs["notes"] if note.code == CHOICE_AT_EDGE]
    brief = table.drop(columns=_DETAILS)
    brief.attrs["notes"] = [note for note in table.attrs["notes"] if note.code != CHOICE_AT_EDGE]

    paragraphs = [standings(choices), verdicts(choices, table, baseline)]
    if ranked is not None and len(ranked) > 2:
        paragraphs.append(ranking(ranked, choices.axis))
    if at_edges and compares_engines:
        paragraphs.append(" ".join(at_edges[:_MAX_EDGE_NOTES]))

    def blocks() -> Iterator[Block]:
        yield differences_figure(anchor, table, choices.keys, baseline)
        yield table_block("", brief, sortable=len(table) > _MAX_UNSORTABLE_ROWS)
        if ranked is not None:
            yield table_block("Over all datasets", ranked)
        if ranked is not None and compares_engines:
            yield ranks_figure(ranked)
        if compares_engines:
            yield from _settings(choices)

    return Chapter(anchor, title, blocks, paragraphs, {title: brief} if len(table) <= _MAX_TEXT_ROWS else {})


def _ranks(choices: Choices, table: pd.DataFrame) -> pd.DataFrame | None:
    """Where there are several datasets."""
    if count_cells(table, choices.grid.data_axes) < 2:
        return None
    try:
        return ranks(choices)
    except InputError:
        return None


def _settings(choices: Choices) -> Iterator[Block]:
    yield settings_figure(choices)
    if choices.is_nested:
        table = choices_table(choices).drop(columns="configuration")
        yield table_block("What each split chose", table, sortable=True, limit=_MAX_CHOICE_ROWS)
