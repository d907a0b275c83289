"""Evens out the classes of the training rows."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices


def oversampling_weights(labels: NDArray[np.int32]) -> Floats:
    """Each class's row weight, which brings its total up to the largest class's."""
    counts = np.bincount(labels)
    return counts.max() / counts


def undersampled_rows(labels: NDArray[np.int32], random: np.random.Generator) -> Indices:
    """As many rows of each class as the smallest has, in their original order."""
    counts = np.bincount(labels)
    kept = [random.permutation(np.flatnonzero(labels == label))[: counts.min()] for label in range(len(counts))]
    return np.sort(np.concatenate(kept))
