"""An estimator's X and y as a table, read and checked as the commands would. No finding refuses it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cases.encoding import frame_features
from biomedpy.data.cells.cells import read_cells
from biomedpy.data.columns.kinds import MAX_LEVELS
from biomedpy.data.columns.tally import FEW_NUMBERS
from biomedpy.data.load import inspect_table
from biomedpy.data.options import TableOptions, texts
from biomedpy.data.rare_levels import with_rare_levels_pooled
from biomedpy.data.table import Table
from biomedpy.data.values.categories import fold
from biomedpy.errors import InputError
from biomedpy.outcomes.classes import Classes

Codes = NDArray[np.int32]


class EstimatorTable(NamedTuple):
    table: Table  # with the findings that an estimator acts on or warns of
    columns: list[int]  # each feature's place in X


def read_estimator_table(
    X: pd.DataFrame, outcome: Classes, label: str, groups: Codes | None, trust: Any
) -> EstimatorTable:
    """`label` is the name of y, which some checks go by."""
    cells = read_cells(X)
    trusted = tuple(cells.names[cells.find(name, "trust")] for name in texts(trust))
    frame = X.set_axis(list(cells.names), axis=1).infer_objects()
    try:
        table, _ = with_rare_levels_pooled(_inspected(frame, outcome, label, groups, trusted), None)
    except InputError as error:  # such as that every column is constant, which must not stop a search
        text = "Its columns were taken by their dtypes, and not checked."
        table = _by_dtypes(frame, outcome, groups, Note("not-checked", text, Severity.REFUSAL, evidence=str(error)))
        table, _ = with_rare_levels_pooled(table, None, drop_constant=False)
    places = {name: place for place, name in enumerate(cells.names)}
    return EstimatorTable(table, [places[feature.name] for feature in table.features])


def _inspected(
    frame: pd.DataFrame, outcome: Classes, label: str, groups: Codes | None, trusted: tuple[str, ...]
) -> Table:
    """The classes go through the reader as their numbers, so that it merges none and keeps their order."""
    label = _unused_name(label, list(frame))
    added = {label: outcome.labels}
    group = None
    if groups is not None and 0 < groups.max() < len(groups) - 1:  # the reader refuses one group, or one for each row
        group = _unused_name("groups", [*frame, label])
        added[group] = groups
    whole = pd.concat([_with_codes_as_categories(frame), pd.DataFrame(added)], axis=1)
    table = inspect_table(whole, TableOptions(label, group=group, trust=trusted))

    # The other notes are weak evidence, or limits of an estimate, and an estimator makes none.
    notes = tuple(note for note in table.notes if note.severity in (Severity.ACTION, Severity.REFUSAL))
    return replace(table, source="X", outcome=outcome, notes=notes)


def _unused_name(name: str, taken: Sequence[str]) -> str:
    folded = set(map(fold, taken))
    while fold(name) in folded:
        name += "'"
    return name


def _with_codes_as_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """A file cannot tell "1", "2" and "3" from numbers, but a caller who gives them as text has."""
    dtypes = {}
    for name in frame.select_dtypes(include=["object", "string"]):
        distinct = frame[name].dropna().astype(str).unique()
        if len(distinct) <= FEW_NUMBERS and pd.to_numeric(pd.Series(distinct), errors="coerce").notna().all():
            dtypes[name] = "category"
    return frame.astype(dtypes) if dtypes else frame


def _by_dtypes(frame: pd.DataFrame, outcome: Classes, groups: Codes | None, note: Note) -> Table:
    features, values = frame_features(frame)
    for feature in features:
        if feature.levels is not None and len(feature.levels) > MAX_LEVELS:
            raise InputError(f'Column "{feature.name}" has over {MAX_LEVELS:,} categories. Merge some, or drop it.')
    row_numbers = np.arange(1, len(outcome) + 1, dtype=np.int32)
    return Table("X", features, values, outcome, row_numbers, groups, notes=(note,))
