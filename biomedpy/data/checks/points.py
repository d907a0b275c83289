"""Rows as points: their measurements, the steps that those are rounded to, and distances."""

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.checks.chance import sample_of

MOST_COLUMNS = 200  # that are compared

_FEW_VALUES = 10  # a column with no more may hold codes
_SAMPLED_ROWS = 1000


def sampled_values(values: Floats) -> Floats:
    """Of some rows, in the columns that are compared."""
    return values[sample_of(len(values), _SAMPLED_ROWS), :MOST_COLUMNS]


def count_values(values: Floats) -> Indices:
    """(column,) the different ones, missing values aside."""
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


def measurement_columns(values: Floats) -> Indices:
    return np.flatnonzero(count_values(sampled_values(values)) > _FEW_VALUES)


def rounding_steps(values: Floats) -> Floats:
    """(column,) a low quantile of the differences between neighbouring values, which rescaling does not hide."""
    differences = np.diff(np.sort(sampled_values(values), axis=0), axis=0)
    is_step = differences > 0
    in_order = np.sort(np.where(is_step, differences, np.inf), axis=0)
    steps = in_order[is_step.sum(axis=0) // 30, np.arange(in_order.shape[1])]
    return np.where(np.isfinite(steps), steps, 1)


def standardised(values: Floats) -> Floats:
    """Each column gets mean 0 and standard deviation 1, as far as a sample shows. A missing value becomes the mean."""
    sample = sampled_values(values)
    is_present = ~np.isnan(sample)
    present = np.maximum(is_present.sum(axis=0), 1)
    means = np.nansum(sample, axis=0) / present
    deviations = np.sqrt(np.nansum((sample - means) ** 2, axis=0) / present)
    points = values - means
    points /= np.where(deviations > 0, deviations, 1)
    points[np.isnan(points)] = 0
    return points


def squared_distances(points: Floats, probes: Indices) -> Floats:
    """(probe, row), and infinite from a probe to itself."""
    squared_norms = np.einsum("ij,ij->i", points, points)
    squares = (-2 * points[probes]) @ points.T
    squares += squared_norms
    squares += squared_norms[probes, None]
    squares[np.arange(len(probes)), probes] = np.inf
    return squares


def nearest_rows(squares: Floats, count: int) -> Indices:
    """(probe, neighbour) from the nearest."""
    nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(squares, nearest, axis=1), axis=1, kind="stable")
    return np.take_along_axis(nearest, order, axis=1)
