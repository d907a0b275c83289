"""Two Gaussian classes whose ideal AUC is 0.9, after section 4.1 of Mazurowski et al. (2008).

The classes share a covariance matrix, and the negative class has mean 0. What linear algebra gives is rounded, which
hides the last bits, in which processors differ.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

SQUARED_DISTANCE = 3.28  # Mahalanobis, between the classes' means. The ideal AUC is Phi(sqrt(3.28 / 2))

_DECIMALS = 9
_BLOCK_SIZE = 5  # features are correlated only within blocks of so many
# The upper triangles of the blocks, by the number of features. The paper prints the one for 10, which
# also serves every size not listed. The others are ours: positive definite, and with the paper's mean (0.08)
# and deviation (0.2) over the whole matrix's correlations.
_CORRELATIONS = {
    5: (0.1, 0.2, -0.1, 0.0, 0.4, -0.3, 0.1, 0.2, -0.1, 0.3),
    10: (0.1, 0.2, 0.3, 0.1, 0.7, -0.3, 0.4, -0.1, 0.3, 0.2),
    20: (0.8, 0.7, 0.3, 0.1, 0.7, 0.4, 0.1, 0.3, -0.1, 0.5),
}


@dataclass(frozen=True)
class Gaussian:
    features: int
    correlated: bool

    @cached_property
    def covariance(self) -> NDArray[np.float64]:
        """Block diagonal, with variances of 1."""
        upper = np.zeros((_BLOCK_SIZE, _BLOCK_SIZE))
        if self.correlated:
            upper[np.triu_indices(_BLOCK_SIZE, 1)] = _CORRELATIONS.get(self.features, _CORRELATIONS[10])
        block = upper + upper.T + np.eye(_BLOCK_SIZE)
        block_count = ceil(self.features / _BLOCK_SIZE)
        block_diagonal = np.kron(np.eye(block_count), block)
        return block_diagonal[: self.features, : self.features].astype(np.float64)

    @cached_property
    def mean_difference(self) -> NDArray[np.float64]:
        """In proportion to n, n - 1, ..., 1, and scaled to SQUARED_DISTANCE."""
        direction = np.arange(self.features, 0, -1.0)
        squared_distance = direction @ np.linalg.solve(self.covariance, direction)
        return np.round(direction * np.sqrt(SQUARED_DISTANCE / squared_distance), _DECIMALS)

    @cached_property
    def _cholesky_factor(self) -> NDArray[np.float64]:
        return np.round(np.linalg.cholesky(self.covariance), _DECIMALS)

    def draw(self, labels: NDArray[np.int32], random: np.random.Generator) -> NDArray[np.float64]:
        """(row, feature) values, for labels of 0 and 1."""
        noise = random.standard_normal((len(labels), self.features))
        if self.correlated:
            noise = self._correlate(noise)
        return noise + labels[:, None] * self.mean_difference

    def _correlate(self, noise: NDArray[np.float64]) -> NDArray[np.float64]:
        """`noise @ factor.T`, by the diagonals of the banded factor, since BLAS rounds differently by processor."""
        factor = self._cholesky_factor
        correlated = noise * factor.diagonal()
        for lag in range(1, min(_BLOCK_SIZE, self.features)):
            correlated[:, lag:] += noise[:, :-lag] * factor.diagonal(-lag)
        return correlated
