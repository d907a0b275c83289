"""sgb: stochastic gradient boosting (Friedman, 2002), with Newton steps and a penalty on the leaves.

scikit-learn grows each tree. Its own GradientBoostingClassifier has no such penalty, which a rare class needs, and
its histogram boosting cannot draw rows.
"""

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.settings import Setting
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.log_loss import null_logits, probabilities_from, targets_of
from biomedpy.engines.trees import (
    SHARE,
    GrownTree,
    as_predictor,
    boosting_settings,
    sum_of_leaves,
    tree_settings,
    tree_traits,
)
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.scores import class_scores
from biomedpy.recipe import Recipe

_MIN_VARIANCE = 1e-4  # of one row's label
_MIN_LEAF_HESSIAN = 1.0  # four rows at a risk of 50%, or a hundred at 1%
_MOST_DEMANDED_SHARE = 0.25  # of all rows' Hessian, so that a small table can still be split
_MIN_DENOMINATOR = 1e-9


def _totals_by_node(leaves: Indices, values: Floats, nodes: int) -> Floats:
    """(node, column) from each row's leaf and its (row, column) values."""
    return np.column_stack([np.bincount(leaves, column, minlength=nodes) for column in values.T])


@one_thread()
def _train(given: TrainingInput) -> Trained:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    recipe = given.recipe
    random = np.random.RandomState(given.random_state)
    inputs = np.ascontiguousarray(given.train.inputs)
    targets = targets_of(given.train)  # (row, column)
    row_weights = given.train.row_weights
    subsample_size = max(2, round(recipe["row_share"] * len(targets)))
    grower = DecisionTreeRegressor(
        max_depth=recipe["max_depth"],
        max_leaf_nodes=recipe["leaves"],
        min_samples_leaf=recipe["min_leaf"],
        max_features=float(recipe["column_share"]),
        random_state=random,
    )

    start = null_logits(targets, row_weights)  # (column,)
    logits = np.tile(start, (len(targets), 1))  # (row, column)
    trees = []
    with config_context(skip_parameter_validation=True, assume_finite=True):  # or they cost more than a small tree
        for _ in range(recipe["trees"]):
            drawn = np.sort(random.permutation(len(targets))[:subsample_size])
            weights = row_weights[drawn, None]
            probabilities = probabilities_from(logits[drawn])
            residuals = (targets[drawn] - probabilities) * weights
            hessians = np.maximum(probabilities * (1 - probabilities), _MIN_VARIANCE) * weights

            # Weighted least squares on the working response. The classes share each tree's shape.
            working_weights = hessians.mean(axis=1)
            working_response = residuals / working_weights[:, None]
            grower.min_weight_fraction_leaf = min(_MOST_DEMANDED_SHARE, _MIN_LEAF_HESSIAN / working_weights.sum())
            tree = grower.fit(inputs[drawn], working_response, working_weights, check_input=False).tree_

            # A penalised Newton step in each leaf.
            leaves = tree.apply(inputs)
            leaf_residuals = _totals_by_node(leaves[drawn], residuals, tree.node_count)
            leaf_hessians = _totals_by_node(leaves[drawn], hessians, tree.node_count)
            denominators = np.maximum(leaf_hessians + recipe["leaf_penalty"], _MIN_DENOMINATOR)
            values = (recipe["shrinkage"] * leaf_residuals / denominators).astype(np.float32)
            logits += values[leaves]
            trees.append(GrownTree(tree, values))
            if given.is_halted:
                break

    def score(sample: Sample) -> Scores:
        sums = logits if sample is given.train else sum_of_leaves(trees, start, sample)
        return np.ascontiguousarray(class_scores(sums.T, softmax=True), np.float32)

    predictor = as_predictor(trees, inputs.shape[1], start) if given.keep_large else None
    return Trained(score, log_odds_per_score=1.0, predictor=predictor)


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
    train=_train,
    seconds=_seconds,
    traits=tree_traits,
    holds_gil=True,
)
