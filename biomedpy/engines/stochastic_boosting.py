"""sgb: stochastic gradient boosting (Friedman, 2002), with Newton steps and a penalty on the leaves.

scikit-learn grows each tree. Its own GradientBoostingClassifier has no such penalty, which a rare class needs, and
its histogram boosting cannot draw rows.
"""

from typing import Any

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import Setting
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput, Traits
from biomedpy.engines.baselines import SHARE, boosting_settings, tree_of, tree_settings
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.logistic import chances_from, starting_logits, targets_of
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.base import class_scores
from biomedpy.predictors.trees import Trees
from biomedpy.recipe import Recipe

_LEAST_CURVATURE = 1.0  # of a leaf's loss: four rows at a risk of 50%, or a hundred at 1%


@one_thread()
def _train(given: TrainingInput) -> Trained:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    recipe, random = given.recipe, np.random.RandomState(given.seed % 2**32)
    inputs, targets, weights = (
        np.ascontiguousarray(given.train.inputs),
        targets_of(given.train),
        given.train.row_weights,
    )
    start = starting_logits(targets, weights)
    logits, drawn = np.tile(start, (len(targets), 1)), max(2, round(recipe["row_share"] * len(targets)))
    grower = DecisionTreeRegressor(
        max_depth=recipe["max_depth"],
        max_leaf_nodes=recipe["leaves"],
        min_samples_leaf=recipe["min_leaf"],
        max_features=float(recipe["column_share"]),
        random_state=random,
    )
    trees: list[tuple[Any, Floats]] = []
    with config_context(skip_parameter_validation=True, assume_finite=True):  # or they cost more than a small tree
        while not trees or (len(trees) < recipe["trees"] and not given.halt[0]):
            rows = np.sort(random.permutation(len(targets))[:drawn])
            chances, counts = chances_from(logits[rows]), weights[rows, None]
            pulls, bends = (targets[rows] - chances) * counts, np.maximum(chances * (1 - chances), 1e-4) * counts
            bend = bends.mean(axis=1)  # the classes share each tree's shape
            grower.min_weight_fraction_leaf = min(0.25, _LEAST_CURVATURE / bend.sum())
            tree = grower.fit(inputs[rows], pulls / bend[:, None], bend, check_input=False).tree_
            leaves = tree.apply(inputs)
            pull, bent = (
                np.column_stack([np.bincount(leaves[rows], column, tree.node_count) for column in each.T])
                for each in (pulls, bends)
            )
            values = (recipe["shrinkage"] * pull / np.maximum(bent + recipe["leaf_penalty"], 1e-9)).astype(np.float32)
            logits += values[leaves]
            trees.append((tree, values))

    def score(sample: Sample) -> Scores:
        rows = np.ascontiguousarray(sample.inputs)
        sums = logits if sample is given.train else sum((values[tree.apply(rows)] for tree, values in trees), start)
        return np.ascontiguousarray(class_scores(sums.T, softmax=True), np.float32)

    kept = Trees.of(inputs.shape[1], [tree_of(*each) for each in trees], start) if given.keep_large else None
    return Trained(score, 1.0, predictor=kept)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    cells = shape.rows * recipe["row_share"] * shape.inputs * recipe["column_share"]
    return recipe["trees"] * (4e-4 + 1e-7 * shape.rows + 4e-8 * cells * np.log2(recipe["leaves"]))


SGB = Engine(
    "Gradient-boosted trees, each on a draw of the rows",
    {
        **tree_settings(trees=100, max_depth=None, min_leaf=3),
        **boosting_settings(shrinkage=0.055, leaves=8, leaf_penalty=3.0, column_share=0.3),
        "row_share": Setting(0.6, SHARE, "the share of the rows that each tree is grown on"),
    },
    _train,
    _seconds,
    lambda recipe: Traits("trees", log_loss=True),
    holds_gil=True,
)
