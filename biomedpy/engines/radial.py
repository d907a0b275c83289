"""rb: Gaussian units on k-means centres, with a ridge-regression output."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput
from biomedpy.engines.libraries import as_scores, one_thread, squared_distances
from biomedpy.kernels.scoring import Scores


@one_thread()
def train(given: TrainingInput) -> Trained:
    from sklearn.cluster import KMeans

    recipe, sample = given.recipe, given.train
    inputs, row_weights = sample.inputs.astype(np.float64), sample.row_weights
    count = min(recipe["centres"], len(np.unique(inputs, axis=0)))
    clusters = KMeans(count, n_init=1, max_iter=50, random_state=given.seed % 2**32).fit(
        inputs, sample_weight=row_weights
    )
    variance = recipe["width"] ** 2 * (inputs.var(axis=0).sum() or 1)

    def units(of: Sample) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        for rows, distances in squared_distances(of.inputs, clusters.cluster_centers_):
            yield rows, np.column_stack([np.exp(-distances / (2 * variance)), np.ones(len(distances))])

    targets = np.eye(sample.classes)[sample.labels]
    gram, moments = np.diag([recipe["l2"]] * count + [0.0]), np.zeros((count + 1, sample.classes))
    for rows, block in units(sample):
        weighted = block.T * row_weights[rows]
        gram += weighted @ block
        moments += weighted @ targets[rows]
    coefficients = np.linalg.solve(gram, moments)

    @one_thread()
    def score(of: Sample) -> Scores:
        return as_scores(np.vstack([block @ coefficients for _, block in units(of)]))

    squared_misses = ((score(sample) - as_scores(targets)) ** 2).mean(axis=0)
    return Trained(score, None, train_error=float(np.sqrt(np.average(squared_misses, weights=row_weights))))


RB = Engine(
    "Radial basis network: Gaussian units on k-means centres, and a ridge output",
    {
        "centres": Setting(20, whole(1, 2000), "Gaussian units; at most one per distinct training row"),
        "width": Setting(1.0, POSITIVE, "a unit's deviation, in root mean squared distances of rows from their mean"),
        "l2": Setting(0.1, POSITIVE, "the ridge penalty"),
    },
    train,
    lambda recipe, shape: 0.005 + 2e-8 * shape.rows * recipe["centres"] * (shape.inputs + 5),
)
