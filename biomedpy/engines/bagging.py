"""bagging: a forest of scikit-learn's trees, grown one by one.

On a small table its RandomForestClassifier spends four fifths of the time on setting each tree up.
"""

from typing import Literal

import numpy as np

from biomedpy._utils.settings import Setting
from biomedpy.engines.base import Engine, Sample, Shape, Trained, TrainingInput
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.log_loss import targets_of
from biomedpy.engines.trees import GrownTree, as_predictor, sum_of_leaves, tree_settings, tree_traits
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.scores import floored_log_odds
from biomedpy.recipe import Recipe

_SHRINKAGE = 0.05  # towards the classes' shares. It keeps risks off 0 and 1 by a margin that suits a rare class
_PROBABILITY_FLOOR = 1e-9


@one_thread()
def _train(given: TrainingInput) -> Trained:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    recipe = given.recipe
    random = np.random.RandomState(given.random_state)
    inputs = np.ascontiguousarray(given.train.inputs)
    targets = targets_of(given.train)  # (row, column). Their squared error is the Gini impurity
    row_weights = given.train.row_weights
    rows = len(inputs)
    # Breiman's (2001) random forest, or else the extremely randomised trees of Geurts, Ernst and Wehenkel (2006).
    is_random_forest = recipe["splits"] == "best"
    grower = DecisionTreeRegressor(
        splitter=recipe["splits"],
        max_depth=recipe["max_depth"],
        min_samples_leaf=recipe["min_leaf"],
        max_features="sqrt" if is_random_forest else 1 / 3,
        random_state=random,
    )

    grown = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(recipe["trees"]):
            weights = row_weights
            if is_random_forest:
                bootstrap_counts = np.bincount(random.randint(rows, size=rows), minlength=rows)
                weights = row_weights * bootstrap_counts
            grown.append(grower.fit(inputs, targets, weights, check_input=False).tree_)
            if given.is_halted:
                break

    start = _SHRINKAGE * np.average(targets, axis=0, weights=row_weights)  # (column,)
    tree_weight = (1 - _SHRINKAGE) / len(grown)
    trees = [GrownTree(tree, (tree_weight * tree.value[:, :, 0]).astype(np.float32)) for tree in grown]

    def score(sample: Sample) -> Scores:
        probabilities = sum_of_leaves(trees, start, sample)
        return np.ascontiguousarray(floored_log_odds(probabilities, _PROBABILITY_FLOOR).T, np.float32)

    predictor = as_predictor(trees, inputs.shape[1], start, _PROBABILITY_FLOOR) if given.keep_large else None
    return Trained(score, log_odds_per_score=1.0, predictor=predictor)


def _seconds(recipe: Recipe, shape: Shape) -> float:
    return recipe["trees"] * (3e-4 + 1e-6 * shape.rows * shape.inputs**0.5)


BAGGING = Engine(
    "A quick forest of random or of extremely randomised trees",
    {
        **tree_settings(trees=100, max_depth=None, min_leaf=3),
        "splits": Setting("best", Literal["best", "random"], "best, on a bootstrap sample; or random, on all rows"),
    },
    train=_train,
    seconds=_seconds,
    traits=tree_traits,
    holds_gil=True,
)
