"""Rows that lie on the line between two others of their class, as SMOTE (Chawla et al., 2002) and its kin make them.

Rescaling keeps a line straight, and rounding moves a row off it by under a step in each column. How often that
happens by chance is measured on control points, which lie among the rows but are none of them.
"""

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.chance import binomial_surprise, sample_of
from biomedpy.data.checks.points import (
    measurement_columns,
    nearest_rows,
    rounding_steps,
    sampled_values,
    squared_distances,
    standardised,
)
from biomedpy.data.checks.subjects import Codes

_FEWEST_ROWS = 15  # of a class
_MOST_COLUMNS = 16
_FEWEST_IN_HALF = 3  # columns
_MOST_DISTANCES = 1_000_000  # from the probes
_NEAR_ENDS = 10  # the neighbours that are tried as a line's nearer end
_FAR_ENDS = 300
_MEAN_SQUARE = 0.4  # of a row's residuals, in steps. Rounding gives 1/12, and cutting off the decimals 1/3
_END_MARGIN = 0.1  # of a line's length. Nearer an end, any near copy would pass
_CONTROLS = 4  # for each probe
_CONTROL_SHIFT = 0.3  # of the way from a probe to another row
_FEWEST_HITS = 6
_SURPRISE = 11


def interpolated_rows(cells: Cells, values: Floats, labels: Codes) -> list[Note]:
    """One refusal at most."""
    columns = measurement_columns(values)
    is_filled = np.isnan(sampled_values(values)[:, columns]).mean(axis=0) < 0.05
    columns = columns[is_filled][:_MOST_COLUMNS]
    if len(columns) < 2:
        return []
    measured = values.take(columns, axis=1)
    is_complete = ~np.isnan(measured).any(axis=1)
    for label in np.flatnonzero(np.bincount(labels[is_complete]) >= _FEWEST_ROWS):
        rows = np.flatnonzero(is_complete & (labels == label))
        triples, probe_count = _beyond_chance(measured[rows])
        if len(triples):
            return [_refusal(cells, rows[triples[0]], len(triples), probe_count)]
    return []


def _beyond_chance(values: Floats) -> tuple[Indices, int]:
    """Of one class: (triple, 3) each probe that lies between two rows, with those two; and the number of probes."""
    probes = sample_of(len(values), min(120, max(24, _MOST_DISTANCES // len(values))))
    squares = squared_distances(standardised(values), probes)
    neighbours = nearest_rows(squares, min(_FAR_ENDS, len(values) - 1))
    in_steps = values / rounding_steps(values)

    for columns in _column_sets(values.shape[1]):
        centres = in_steps[np.ix_(probes, columns)]
        others = in_steps[neighbours[:, :, None], columns]  # (probe, neighbour, column)
        is_between, ends = _between(centres, others)
        hits = int(is_between.sum())
        if hits < _FEWEST_HITS:
            continue
        control_hits = _count_controls_between(centres, others)
        is_far_more = hits >= 3 * control_hits / _CONTROLS
        if is_far_more and binomial_surprise(hits, hits + control_hits, 1 / (1 + _CONTROLS)) >= _SURPRISE:
            triples = np.column_stack([probes, np.take_along_axis(neighbours, ends, axis=1)])
            return triples[is_between], len(probes)
    return np.empty((0, 3), np.intp), len(probes)


def _column_sets(count: int) -> list[Indices]:
    """All, and then each half, since a column of codes or one that was added afterwards lies off the line."""
    columns = np.arange(count)
    return [columns] if count < 2 * _FEWEST_IN_HALF else [columns, *np.array_split(columns, 2)]


def _count_controls_between(centres: Floats, others: Floats) -> int:
    """A control lies part of the way to another row, so it obeys any relation between the columns as the rows do."""
    hits = 0
    farthest = min(3 * _NEAR_ENDS, others.shape[1] - 1)
    for rank in np.linspace(_NEAR_ENDS, farthest, _CONTROLS).astype(int):
        controls = centres + _CONTROL_SHIFT * (others[:, rank] - centres)
        is_between, _ = _between(controls, np.delete(others, rank, axis=1))
        hits += int(is_between.sum())
    return hits


def _between(centres: Floats, others: Floats) -> tuple[np.ndarray, Indices]:
    """Whether each centre lies on a line between two of its `others`, and (centre, 2) which two come closest."""
    offsets = others - centres[:, None]
    far_squares = np.einsum("ijk,ijk->ij", offsets, offsets)[:, None, :]
    near_squares = far_squares[:, 0, :_NEAR_ENDS, None]
    products = offsets[:, :_NEAR_ENDS] @ offsets.transpose(0, 2, 1)  # (centre, near end, far end)
    squared_lengths = np.maximum(near_squares + far_squares - 2 * products, 1e-9)
    fractions = (near_squares - products) / squared_lengths  # of the way from the near end
    residual_squares = near_squares - fractions**2 * squared_lengths
    residual_squares[np.abs(fractions - 0.5) > 0.5 - _END_MARGIN] = np.inf

    each = np.arange(len(centres))
    closest = residual_squares.reshape(len(centres), -1).argmin(axis=1)
    near, far = np.unravel_index(closest, residual_squares.shape[1:])
    column_count = centres.shape[1]
    is_on_line = residual_squares[each, near, far] <= _MEAN_SQUARE * (column_count - 1)
    # Rows that agree in most columns are on a line anyway, as are a patient's visits that differ only in age.
    moving_columns = (np.abs(offsets[each, near] - offsets[each, far]) > 2.5).sum(axis=1)
    return is_on_line & (moving_columns >= max(2, column_count / 2)), np.column_stack([near, far])


def _refusal(cells: Cells, triple: Indices, hits: int, probe_count: int) -> Note:
    text = (
        f"Rows were made from other rows, as by SMOTE: of {probe_count:,} that were tried in one class, {hits:,} lie "
        f"on the line between two others, as {cells.name_rows(triple[:1])} does between "
        f"{cells.name_rows(np.sort(triple[1:]))}. A model would be tested on what it has learned."
    )
    remedies = [
        Remedy("Use the original table, from before it was oversampled."),
        Remedy("If every row is a real patient", {"duplicates": "keep"}),
    ]
    return Note("interpolated-rows", text, Severity.REFUSAL, remedies=remedies)
