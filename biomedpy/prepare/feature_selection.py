"""Choosing features: one at a time by a linear discriminant, or each on its own merit.

`inputs` is (row, input), and `source_features` gives each input's feature, since a category has several inputs.
"""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices

_RIDGE = 1e-2  # of each input's variance: keeps copies of a column, and tables wider than long, solvable
_DIGITS = 9  # merits are rounded, so that processors break ties alike


def forward_selection(inputs: Floats, labels: NDArray[np.int32], source_features: Indices, keep: int) -> list[int]:
    """The `keep` features that, added one by one, most raise the Mahalanobis separation of the class means."""
    deviations = inputs.std(axis=0)
    inputs = (inputs - inputs.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    classes, row_classes, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    class_means = np.array([inputs[labels == label].mean(axis=0) for label in classes])
    # The within-class covariance is residuals.T @ residuals plus the ridge. Formed, it would have every pair of inputs.
    residuals = (inputs - class_means[row_classes]) / np.sqrt(len(labels))
    between = class_means * np.sqrt(class_sizes / len(labels))[:, None]  # (class, input)

    features, first_inputs, input_counts = np.unique(source_features, return_index=True, return_counts=True)
    categories = {
        int(place): np.flatnonzero(source_features == features[place]) for place in np.flatnonzero(input_counts > 1)
    }
    chosen: list[int] = []  # places in `features`
    for _ in range(min(keep, len(features))):
        within = np.einsum("ij,ij->j", residuals, residuals) + _RIDGE
        gains = ((between**2).sum(axis=0) / within)[first_inputs]
        for place, block in categories.items():
            gains[place] = _joint_gain(residuals[:, block], between[:, block])
        gains[chosen] = -np.inf
        best = int(np.argmax(np.round(gains, _DIGITS)))
        chosen.append(best)
        for column in categories.pop(best, first_inputs[[best]]):
            _take_out(int(column), residuals, between)
    return sorted(features[chosen].tolist())


def _joint_gain(residuals: Floats, between: Floats) -> float:
    """Of a category's inputs together."""
    within = residuals.T @ residuals + _RIDGE * np.eye(residuals.shape[1])
    return np.sum(between.T * np.linalg.solve(within, between.T))


def _take_out(column: int, residuals: Floats, between: Floats) -> None:
    """Leaves the other inputs with what this one does not explain: the covariance's Schur complement, as a factor."""
    taken = residuals[:, column].copy()
    variance = taken @ taken + _RIDGE
    slopes = taken @ residuals / variance
    between -= np.outer(between[:, column], slopes)
    residuals -= np.outer(taken, slopes / (1 + np.sqrt(_RIDGE / variance)))


def screened(inputs: Floats, labels: NDArray[np.int32], source_features: Indices, keep: int) -> list[int]:
    """The features with the largest share of their variance between the classes. A category has its best level's."""
    inputs = inputs - inputs.mean(axis=0)
    is_of_class = labels[:, None] == np.unique(labels)  # (row, class)
    between = ((is_of_class.T @ inputs) ** 2 / is_of_class.sum(axis=0)[:, None]).sum(axis=0)
    total = np.maximum((inputs**2).sum(axis=0), 1e-300)
    merits = np.full(source_features.max() + 1, -1.0)
    np.maximum.at(merits, source_features, between / total)
    return sorted(np.argsort(-merits.round(_DIGITS), kind="stable")[:keep].tolist())
