"""Restricted cubic splines, as in Harrell (2015), sections 2.4.5 and 2.4.6."""

import numpy as np

from biomedpy._utils.arrays import Floats

KNOT_QUANTILES = {
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
}


def spline_basis(values: Floats, knots: Floats) -> Floats:
    """(row, term) the values themselves, and a cubic term for each knot but the last two. Without knots, a line."""
    if len(knots) == 0:
        return values[:, None]
    cubes = np.maximum(values[:, None] - knots, 0) ** 3
    # Divided differences against the last knot, whose own differences are linear beyond it.
    differences = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    cubic_terms = (differences[:, :-1] - differences[:, -1:]) / (knots[-1] - knots[0])
    return np.column_stack([values, cubic_terms])
