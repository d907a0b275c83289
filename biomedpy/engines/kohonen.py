"""som: a batch Kohonen map whose nodes score by their neighbourhood's class frequencies."""

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput
from biomedpy.engines.distances import squared_distances
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.scores import log_odds
from biomedpy.kernels.scoring import Scores
from biomedpy.recipe import Recipe

_LEAST_WEIGHT = 1e-12  # of the rows near a node, below which it stays where it is
_PROBABILITY_FLOOR = 1e-12


def _nearest_nodes(sample: Sample, nodes: Floats) -> Indices:
    """(row,) each row's best-matching unit."""
    return np.concatenate([distances.argmin(axis=1) for _, distances in squared_distances(sample.inputs, nodes)])


def _totals_by_node(sample: Sample, nodes: Floats, values: Floats) -> Floats:
    """(node, column) the sums of (row, column) values over the rows that are nearest to each node."""
    nearest = _nearest_nodes(sample, nodes)
    return np.column_stack([np.bincount(nearest, column, minlength=len(nodes)) for column in values.T])


def _squared_grid_distances(side: int) -> Indices:
    """(node, node) on the square map."""
    places = np.indices((side, side)).reshape(2, -1).T  # (node, 2)
    return ((places[:, None] - places) ** 2).sum(axis=2)


@one_thread()
def _train(given: TrainingInput) -> Trained:
    recipe = given.recipe
    train = given.train
    side = recipe["map_size"]
    rows = len(train.labels)
    row_weights = train.row_weights[:, None]
    grid_distances = _squared_grid_distances(side)
    starting_rows = np.random.default_rng(given.seed).integers(rows, size=side**2)
    nodes = train.inputs[starting_rows].astype(np.float64)  # (node, input)

    # Each node moves to the mean of all rows, weighted by how near on the map their nearest nodes are.
    weighted_inputs = np.column_stack([train.inputs, np.ones(rows)]) * row_weights  # the last column is the weight
    first_radius = max(side / 2, recipe["radius"])
    for radius in np.geomspace(recipe["radius"], first_radius, recipe["epochs"])[::-1]:
        neighbourhood = np.exp(-grid_distances / (2 * radius**2))  # (node, node)
        totals = neighbourhood @ _totals_by_node(train, nodes, weighted_inputs)
        input_totals = totals[:, :-1]
        weight_totals = totals[:, -1:]
        np.divide(input_totals, weight_totals, out=nodes, where=weight_totals > _LEAST_WEIGHT)
        if given.is_halted:
            break

    weighted_targets = np.eye(train.classes)[train.labels] * row_weights  # (row, class)
    counts = neighbourhood @ _totals_by_node(train, nodes, weighted_targets)  # (node, class)
    counts += weighted_targets.sum(axis=0) / weighted_targets.sum()  # one row's worth of prevalence, for empty corners
    node_scores = log_odds(counts / counts.sum(axis=1, keepdims=True), _PROBABILITY_FLOOR)  # (column, node)

    @one_thread()
    def score(sample: Sample) -> Scores:
        return node_scores[:, _nearest_nodes(sample, nodes)]

    return Trained(score, log_odds_per_score=1.0, evaluations=recipe["epochs"])


def _seconds(recipe: Recipe, shape: Shape) -> float:
    distances = shape.rows * recipe["map_size"] ** 2
    return recipe["epochs"] * (3e-4 + distances * (1e-8 + 1e-10 * shape.inputs))


SOM = Engine(
    "Self-organising map whose nodes score by nearby class frequencies",
    {
        "map_size": Setting(8, whole(2, 50), "nodes along each side of the square map"),
        "epochs": Setting(30, whole(1, 10**5), "batch updates, while the neighbourhood shrinks from half the map"),
        "radius": Setting(0.7, POSITIVE, "the last neighbourhood's deviation, in nodes; it also smooths the scores"),
    },
    train=_train,
    seconds=_seconds,
)
