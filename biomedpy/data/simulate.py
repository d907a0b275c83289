"""Two Gaussian classes whose ideal AUC is 0.9, after section 4.1 of Mazurowski et al. (2008)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

SQUARED_DISTANCE = 3.28  # Mahalanobis

# The upper triangles of the 5 x 5 blocks, by the number of features. The paper prints the one for 10, which
# also serves every size not listed. The others are ours: positive definite, and with the paper's mean (0.08)
# and deviation (0.2) over the whole matrix's correlations.
_BLOCKS = {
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
        block = np.zeros((5, 5))
        if self.correlated:
            block[np.triu_indices(5, 1)] = _BLOCKS.get(self.features, _BLOCKS[10])
        whole = np.kron(np.eye(-(-self.features // 5)), block + block.T + np.eye(5))
        return whole[: self.features, : self.features].astype(np.float64)

    # Rounding hides the last bits, in which processors' linear algebra differs.
    @cached_property
    def mean_difference(self) -> NDArray[np.float64]:
        direction = np.arange(self.features, 0, -1.0)
        distance = direction @ np.linalg.solve(self.covariance, direction)
        return np.round(direction * np.sqrt(SQUARED_DISTANCE / distance), 9)

    @cached_property
    def _factor(self) -> NDArray[np.float64]:
        return np.round(np.linalg.cholesky(self.covariance), 9)

    def draw(self, labels: NDArray[np.int32], random: np.random.Generator) -> NDArray[np.float64]:
        values = noise = random.standard_normal((len(labels), self.features))
        if self.correlated:
            values = noise * self._factor.diagonal()
            for lag in range(1, min(5, self.features)):  # the factor is banded, and no BLAS call rounds this
                values[:, lag:] += noise[:, :-lag] * self._factor.diagonal(-lag)
        return values + labels[:, None] * self.mean_difference
