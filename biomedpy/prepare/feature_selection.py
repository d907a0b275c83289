"""Choosing features: one at a time by a linear discriminant, or each on its own merit."""

import numpy as np
from numpy.typing import NDArray

_RIDGE = 1e-2  # of each input's variance: keeps copies of a column, and tables wider than long, solvable


def forward_selection(
    inputs: NDArray[np.float64], labels: NDArray[np.int32], source_features: NDArray[np.intp], keep: int
) -> list[int]:
    """The `keep` features that, added one by one, most raise the Mahalanobis separation of the class means.

    `owners` gives each input's feature, since a category has several inputs.
    """
    spread = inputs.std(axis=0)
    inputs = (inputs - inputs.mean(axis=0)) / np.where(spread > 0, spread, 1)
    classes, members, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.array([inputs[labels == label].mean(axis=0) for label in classes])
    # The within-class covariance is residuals.T @ residuals plus the ridge. Formed, it would have every pair of inputs.
    residuals = (inputs - means[members]) / np.sqrt(len(labels))
    between = means * np.sqrt(counts / len(labels))[:, None]  # (class, input)

    features, first, sizes = np.unique(source_features, return_index=True, return_counts=True)
    blocks = {int(place): np.flatnonzero(source_features == features[place]) for place in np.flatnonzero(sizes > 1)}
    chosen: list[int] = []
    for _ in range(min(keep, len(features))):
        gains = ((between**2).sum(axis=0) / (np.einsum("ij,ij->j", residuals, residuals) + _RIDGE))[first]
        for place, block in blocks.items():
            within = residuals[:, block].T @ residuals[:, block] + _RIDGE * np.eye(len(block))
            gains[place] = np.sum(between[:, block].T * np.linalg.solve(within, between[:, block].T))
        gains[chosen] = -np.inf
        chosen.append(int(np.argmax(np.round(gains, 9))))  # rounded, so that processors break ties alike
        for column in blocks.pop(chosen[-1], first[chosen[-1:]]):
            _take_out(int(column), residuals, between)
    return sorted(features[chosen].tolist())


def _take_out(column: int, residuals: NDArray[np.float64], between: NDArray[np.float64]) -> None:
    """Leaves the other inputs with what this one does not explain: the covariance's Schur complement, as a factor."""
    taken = residuals[:, column].copy()
    variance = taken @ taken + _RIDGE
    explained = taken @ residuals / variance
    between -= np.outer(between[:, column], explained)
    residuals -= np.outer(taken, explained / (1 + np.sqrt(_RIDGE / variance)))


def screened(
    inputs: NDArray[np.float64], labels: NDArray[np.int32], source_features: NDArray[np.intp], keep: int
) -> list[int]:
    """The features with the largest share of their variance between the classes. A category has its best level's."""
    inputs = inputs - inputs.mean(axis=0)
    members = labels[:, None] == np.unique(labels)
    between = ((members.T @ inputs) ** 2 / members.sum(axis=0)[:, None]).sum(axis=0)
    merit = np.full(source_features.max() + 1, -1.0)
    np.maximum.at(merit, source_features, between / np.maximum((inputs**2).sum(axis=0), 1e-300))
    return sorted(np.argsort(-merit.round(9), kind="stable")[:keep].tolist())
