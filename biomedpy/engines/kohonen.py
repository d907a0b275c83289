"""som: a batch Kohonen map whose nodes score by their neighbourhood's class frequencies."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput
from biomedpy.engines.libraries import log_odds, one_thread, squared_distances
from biomedpy.kernels.scoring import Scores


def _nearest(sample: Sample, nodes: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.concatenate([distances.argmin(axis=1) for _, distances in squared_distances(sample.inputs, nodes)])


def _node_totals(nearest: NDArray[np.intp], values: NDArray[np.float64], nodes: int) -> NDArray[np.float64]:
    return np.column_stack([np.bincount(nearest, column, minlength=nodes) for column in values.T])


@one_thread()
def train(given: TrainingInput) -> Trained:
    recipe, sample, side = given.recipe, given.train, given.recipe["map_size"]
    places = np.indices((side, side)).reshape(2, -1).T
    grid_distances = ((places[:, None] - places) ** 2).sum(axis=2)
    weighted = np.column_stack([sample.inputs, np.ones(len(sample.labels))]) * sample.row_weights[:, None]
    nodes = sample.inputs[np.random.default_rng(given.seed).integers(len(weighted), size=side**2)].astype(np.float64)
    for radius in np.geomspace(recipe["radius"], max(side / 2, recipe["radius"]), recipe["epochs"])[::-1]:
        if given.halt[0]:
            break
        neighbourhood = np.exp(-grid_distances / (2 * radius**2))
        totals = neighbourhood @ _node_totals(_nearest(sample, nodes), weighted, side**2)
        np.divide(totals[:, :-1], totals[:, -1:], out=nodes, where=totals[:, -1:] > 1e-12)

    targets = np.eye(sample.classes)[sample.labels] * sample.row_weights[:, None]
    counts = neighbourhood @ _node_totals(_nearest(sample, nodes), targets, side**2)
    counts += targets.sum(axis=0) / targets.sum()  # one row's worth of the prevalence, for empty corners
    node_scores = log_odds(counts / counts.sum(axis=1, keepdims=True), 1e-12)

    @one_thread()
    def score(of: Sample) -> Scores:
        return node_scores[:, _nearest(of, nodes)]

    return Trained(score, 1.0, evaluations=recipe["epochs"])


SOM = Engine(
    "Self-organising map whose nodes score by nearby class frequencies",
    {
        "map_size": Setting(8, whole(2, 50), "nodes along each side of the square map"),
        "epochs": Setting(30, whole(1, 10**5), "batch updates, while the neighbourhood shrinks from half the map"),
        "radius": Setting(0.7, POSITIVE, "the last neighbourhood's deviation, in nodes; it also smooths the scores"),
    },
    train,
    lambda recipe, shape: (
        recipe["epochs"] * (3e-4 + shape.rows * recipe["map_size"] ** 2 * (1e-8 + 1e-10 * shape.inputs))
    ),
)
