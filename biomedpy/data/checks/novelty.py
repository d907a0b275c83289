"""New cases that are unlike the training rows. Strong evidence refuses a column, and the rest is summed up."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.cohort.chance import FALSE_REFUSALS, FEWEST_ROWS, chance_of_so_many, for_any_case_mix
from biomedpy.data.checks.cohort.codes import SHIFTED_CODES, shifted_codes, unknown_codes
from biomedpy.data.checks.cohort.levels import respelled_levels
from biomedpy.data.checks.cohort.seen import Column, Seen
from biomedpy.data.checks.cohort.units import other_units
from biomedpy.data.columns.tally import Tally
from biomedpy.data.findings import column_refusal
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import MISSING, Feature

OUTSIDE_RANGE = "outside-training-range"

_MOST_NAMED = 3  # columns in a line


class OddCells(NamedTuple):
    """Some of one column's, which are too few to refuse it."""

    column: int
    rows: Indices


def cohort_refusals(
    cells: Cells, columns: Sequence[int], features: Sequence[Feature], values: Floats, seen: Seen
) -> list[Note]:
    """One at most for each kind of fault in a column. `values` were read from these `columns` of the cells."""
    notes: list[Note | None] = []
    measured = []
    ranges = []
    significance = FALSE_REFUSALS / max(len(seen.profiles), 1)
    for place, profile in seen.profiles.items():
        name = cells.names[columns[place]]
        if name in cells.trusted:
            continue
        column = Column(name, values[:, place], Tally.of(values[:, place]), profile, significance)
        levels = features[place].levels
        if not column.tally.rows:
            notes.append(_empty_column(column))
        elif levels is not None:
            notes.append(respelled_levels(column, levels, _unknown_spellings(cells, columns[place], column.values)))
        else:
            column, code_notes = _other_codes(column, seen.ranges.get(place))
            notes += code_notes
            if not any(note.code == SHIFTED_CODES for note in code_notes):
                measured.append(column)
                ranges.append(seen.ranges.get(place))
    return [note for note in notes if note is not None] + other_units(measured, ranges)


def _empty_column(column: Column) -> Note | None:
    rows = len(column.values)
    profile = column.profile
    if rows < FEWEST_ROWS or profile.missing >= 1:
        return None
    training_rows = round(profile.patients / (1 - profile.missing))
    if chance_of_so_many(rows, rows, for_any_case_mix(profile.missing), training_rows) > column.significance:
        return None
    remedies = [
        Remedy("If its values were lost or lie in another column, correct the table."),
        Remedy("If it was not measured, and the model is to do without it", {"trust": [column.name]}),
    ]
    return column_refusal("empty-feature", column.name, "the model needs it, and it is empty in every row.", remedies)


def _unknown_spellings(cells: Cells, column: int, codes: Floats) -> Counter[str]:
    rows = np.flatnonzero(codes < 0)
    return Counter(cells.columns[column].text().take(rows).to_pylist() if len(rows) else [])


def _other_codes(column: Column, ends: tuple[float, float] | None) -> tuple[Column, list[Note]]:
    """And the column without its codes for unknown, so that they hide no other fault."""
    shifted = shifted_codes(column)
    if shifted is not None:
        return column, [shifted]
    found = None if ends is None else unknown_codes(column, *ends)
    if found is None:
        return column, []
    note, codes = found
    values = np.where(np.isin(column.values, codes), np.nan, column.values)
    column = column._replace(values=values, tally=Tally.of(values))
    shifted = shifted_codes(column)
    return column, [note] if shifted is None else [note, shifted]


def weak_evidence(
    cells: Cells,
    columns: Sequence[int],
    values: Floats,
    seen: Seen,
    words: list[OddCells],
    settled: Collection[str | None],
) -> list[Note]:
    """Three lines at most, however many columns there are.

    `words` are the cells of numbers that hold text. The columns named in `settled` are passed by.
    """
    words = [each for each in words if cells.names[each.column] not in settled]
    far = []
    unknown = []
    for place, column in enumerate(columns):
        if cells.names[column] in settled:
            continue
        if place in seen.ranges:
            far.append(OddCells(column, _far_rows(values[:, place], *seen.ranges[place])))
        elif place in seen.levels:
            is_unknown = ~np.isin(np.nan_to_num(values[:, place], nan=MISSING), seen.levels[place])
            unknown.append(OddCells(column, np.flatnonzero(is_unknown)))
    return [
        *_summed_up(cells, words, "words-as-missing", "Text among the numbers is read as missing", Severity.ACTION),
        *_summed_up(cells, unknown, "unseen-category", "A level is new, or newly missing,", Severity.WARNING),
        *_summed_up(cells, far, OUTSIDE_RANGE, "The model extrapolates beyond its training rows", Severity.WARNING),
    ]


def _far_rows(values: Floats, low: float, high: float) -> Indices:
    """Most of a cohort outside the range is worth a word. A few values have to be a whole range's width outside."""
    excess = np.fmax(low - values, values - high)
    known = np.count_nonzero(~np.isnan(values))
    if low == high:  # nearly every training row had one value, so there is no width to go by
        return np.flatnonzero(excess > max(1, abs(high)))
    are_most_outside = known >= FEWEST_ROWS and 2 * np.count_nonzero(excess > 0) > known
    return np.flatnonzero(excess > (0 if are_most_outside else high - low))


def _summed_up(cells: Cells, found: list[OddCells], code: str, finding: str, severity: Severity) -> list[Note]:
    found = sorted((each for each in found if len(each.rows)), key=lambda each: -len(each.rows))
    if not found:
        return []
    names = [cells.names[each.column] for each in found]
    listed = ", ".join(f'"{name}"' for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        listed += f" and {counted(len(names) - _MOST_NAMED, 'more column')}"
    rows = np.unique(np.concatenate([each.rows for each in found]))
    column, own_rows = found[0]
    cell = cells.cell(own_rows[0], column)
    evidence = f'One cell of "{names[0]}" is {excerpt(cell) if cell else "empty"}.'
    text = f"{finding} in {listed} ({cells.name_rows(rows)})."
    return [Note(code, text, severity, names[0] if len(names) == 1 else None, evidence)]
