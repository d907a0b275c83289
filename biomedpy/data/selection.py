"""Forward feature selection by a linear discriminant."""

import numpy as np
from numpy.typing import NDArray

_RIDGE = 1e-2  # of each input's variance: keeps copies of a column, and tables wider than long, solvable


def forward_selection(
    inputs: NDArray[np.float64], labels: NDArray[np.int32], owners: NDArray[np.intp], keep: int
) -> list[int]:
    """The `keep` features that, added one by one, most raise the Mahalanobis separation of the class means.

    `owners` gives each input's feature, since a category has several inputs.
    """
    spread = inputs.std(axis=0)
    inputs = (inputs - inputs.mean(axis=0)) / np.where(spread > 0, spread, 1)
    classes, members, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.array([inputs[labels == label].mean(axis=0) for label in classes])
    residuals = inputs - means[members]
    within = residuals.T @ residuals / len(labels) + _RIDGE * np.eye(len(owners))
    between = means * np.sqrt(counts / len(labels))[:, None]  # (class, input)

    chosen: list[int] = []
    blocks = {int(feature): np.flatnonzero(owners == feature) for feature in np.unique(owners)}
    while blocks and len(chosen) < keep:
        alone = (between**2).sum(axis=0) / np.maximum(within.diagonal(), _RIDGE / 2)
        gains = [
            alone[block[0]]
            if len(block) == 1
            else np.sum(between[:, block].T * np.linalg.solve(within[np.ix_(block, block)], between[:, block].T))
            for block in blocks.values()
        ]
        chosen.append(list(blocks)[np.argmax(np.round(gains, 9))])  # rounded, so that processors break ties alike
        block = blocks.pop(chosen[-1])
        # What the chosen feature explains is taken out of the rest.
        explained = np.linalg.solve(within[np.ix_(block, block)], within[block])
        between = between - between[:, block] @ explained
        within = within - within[:, block] @ explained
    return sorted(chosen)
