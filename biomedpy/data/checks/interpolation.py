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
# Limits for the mean square of a row's residuals, in steps, each with how many times as often as controls the rows
# must meet it. Rounding gives 1/12, and cutting off the decimals 1/3. In a crowd, many controls meet the loosest.
_LIMITS = {0.4: 3, 0.12: 2, 0.06: 3}
_STRAIGHT = -0.9  # the cosine of the angle between the two ends, as seen from a row between them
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
        others = in_steps[:, columns].take(neighbours, axis=0)  # (probe, neighbour, column)
        mean_squares, ends = _closest_lines(centres, others)
        if (mean_squares <= max(_LIMITS)).sum() < _FEWEST_HITS:
            continue
        of_controls = _mean_squares_of_controls(centres, others)
        for limit, ratio in _LIMITS.items():
            is_between = mean_squares <= limit
            if _outnumber_controls(int(is_between.sum()), int((of_controls <= limit).sum()), ratio):
                triples = np.column_stack([probes, np.take_along_axis(neighbours, ends, axis=1)])
                return triples[is_between], len(probes)
    return np.empty((0, 3), np.intp), len(probes)


def _column_sets(count: int) -> list[Indices]:
    """All, and then each half, since a column of codes or one that was added afterwards lies off the line."""
    columns = np.arange(count)
    return [columns] if count < 2 * _FEWEST_IN_HALF else [columns, *np.array_split(columns, 2)]


def _outnumber_controls(hits: int, control_hits: int, ratio: float) -> bool:
    if hits < max(_FEWEST_HITS, ratio * control_hits / _CONTROLS):
        return False
    return binomial_surprise(hits, hits + control_hits, 1 / (1 + _CONTROLS)) >= _SURPRISE


def _mean_squares_of_controls(centres: Floats, others: Floats) -> Floats:
    """A control lies part of the way to another row, so it obeys any relation between the columns as the rows do."""
    found = []
    farthest = min(3 * _NEAR_ENDS, others.shape[1] - 1)
    for rank in np.linspace(_NEAR_ENDS, farthest, _CONTROLS).astype(int):
        controls = centres + _CONTROL_SHIFT * (others[:, rank] - centres)
        mean_squares, _ = _closest_lines(controls, np.delete(others, rank, axis=1))
        found.append(mean_squares)
    return np.concatenate(found)


def _closest_lines(centres: Floats, others: Floats) -> tuple[Floats, Indices]:
    """Each centre's mean squared residual from the closest line between two of its `others`, and (centre, 2) which.

    It is infinite for a centre that lies between no two.
    """
    centre_count, column_count = centres.shape
    offsets = others - centres[:, None]
    centre, near, far = _opposite_ends(offsets)
    to_near = offsets[centre, near]
    lines = offsets[centre, far] - to_near
    fractions = -np.einsum("ij,ij->i", to_near, lines) / np.einsum("ij,ij->i", lines, lines)  # from the near end
    residuals = to_near + fractions[:, None] * lines
    mean_squares = np.einsum("ij,ij->i", residuals, residuals) / (column_count - 1)

    # Rows that agree in most columns are on a line anyway, as are a patient's visits that differ only in age.
    moves = (np.abs(lines) > 2.5).sum(axis=1) >= max(2, column_count / 2)
    is_inside = np.abs(fractions - 0.5) <= 0.5 - _END_MARGIN
    mean_squares[~(moves & is_inside)] = np.inf

    least = np.full(centre_count, np.inf)
    np.minimum.at(least, centre, mean_squares)
    is_closest = mean_squares == least[centre]
    ends = np.zeros((centre_count, 2), np.intp)
    ends[centre[is_closest]] = np.column_stack([near, far])[is_closest]
    return least, ends


def _opposite_ends(offsets: Floats) -> tuple[Indices, ...]:
    """The centre, near end and far end of each pair that lies on opposite sides. Few do, which saves most work."""
    spreads = np.abs(offsets[:, -1]).mean(axis=0) + 1  # so that the finest column does not decide
    directions = (offsets / spreads).astype(np.float32)
    directions /= np.sqrt(np.einsum("ijk,ijk->ij", directions, directions))[:, :, None] + 1e-12
    cosines = directions[:, :_NEAR_ENDS] @ directions.transpose(0, 2, 1)
    return np.unravel_index(np.flatnonzero(cosines < _STRAIGHT), cosines.shape)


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
