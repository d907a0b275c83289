"""forest and boosting: scikit-learn's, to compare with on the same splits."""

from typing import Any

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole
from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput, Traits
from biomedpy.engines.libraries import log_odds, one_thread
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.base import class_scores
from biomedpy.predictors.trees import LEAF, Tree, Trees

SHARE = real(gt=0, le=1)
_TREES_AT_ONCE = 25  # between looks at the halt flag


def tree_of(grown: Any, values: Floats) -> Tree:
    """From the `tree_` of a scikit-learn decision tree."""
    children = np.column_stack([grown.children_left, grown.children_right])
    return Tree(np.where(grown.children_left < 0, LEAF, grown.feature), grown.threshold, children, values)


def _fit(model: Any, given: TrainingInput) -> Any:
    weights = None if given.train.class_weights is None else given.train.row_weights
    return model.fit(given.train.inputs.astype(np.float64), given.train.labels, sample_weight=weights)


@one_thread()
def _forest(given: TrainingInput) -> Trained:
    from sklearn.ensemble import RandomForestClassifier

    recipe, trees = given.recipe, 0
    model = RandomForestClassifier(
        max_depth=recipe["max_depth"],
        min_samples_leaf=recipe["min_leaf"],
        warm_start=True,
        random_state=given.seed % 2**32,
    )
    while trees == 0 or (trees < recipe["trees"] and not given.halt[0]):
        trees = min(trees + _TREES_AT_ONCE, recipe["trees"])
        _fit(model.set_params(n_estimators=trees), given)
    kept, floor = None, 0.5 / trees
    if given.keep_large:
        first = 1 if given.train.classes == 2 else 0
        grown = [tree_of(each.tree_, each.tree_.value[:, 0, first:] / trees) for each in model.estimators_]
        kept = Trees.of(model.n_features_in_, grown, np.zeros(given.train.classes - first), floor)
    return Trained(
        one_thread()(lambda sample: log_odds(model.predict_proba(sample.inputs), floor)), 1.0, predictor=kept
    )


@one_thread()
def _boosting(given: TrainingInput) -> Trained:
    from sklearn.ensemble import HistGradientBoostingClassifier

    recipe = given.recipe
    model = HistGradientBoostingClassifier(
        learning_rate=recipe["shrinkage"],
        max_iter=recipe["trees"],
        max_depth=recipe["max_depth"],
        max_leaf_nodes=recipe.settings.get("leaves") or 31,
        min_samples_leaf=recipe["min_leaf"],
        l2_regularization=recipe.settings.get("leaf_penalty") or 0.0,
        max_features=recipe.settings.get("column_share") or 1.0,
        early_stopping=False,  # it would hold out rows without regard to patients
        random_state=given.seed % 2**32,
    )
    _fit(model, given)

    @one_thread()
    def score(sample: Sample) -> Scores:
        logits = model.decision_function(sample.inputs.astype(np.float64)).reshape(len(sample.labels), -1)
        return class_scores(logits.T, softmax=True).astype(np.float32)

    return Trained(score, 1.0, predictor=_histogram_trees(model) if given.keep_large else None)


def _histogram_trees(model: Any) -> Trees:
    """scikit-learn shows them only in private attributes. tests/engines/test_trees.py notices if those change."""
    trees = [
        Tree(
            np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"]),
            nodes["num_threshold"],
            np.column_stack([nodes["left"], nodes["right"]]),
            nodes["value"][:, None],
        )
        for of_round in model._predictors
        for nodes in (each.nodes for each in of_round)
    ]
    return Trees.of(model.n_features_in_, trees, model._baseline_prediction[0])


def tree_settings(trees: int, max_depth: int | None, min_leaf: int) -> dict[str, Setting]:
    return {
        "trees": Setting(trees, whole(1, 10**4), "how many trees"),
        "max_depth": Setting(max_depth, whole(1, 1000), "a tree's greatest depth", optional=True),
        "min_leaf": Setting(min_leaf, whole(1, 10**6), "the fewest rows in a leaf"),
    }


def boosting_settings(
    shrinkage: float, leaves: int | None = None, leaf_penalty: float | None = None, column_share: float | None = None
) -> dict[str, Setting]:
    """None stands for scikit-learn's own default."""
    return {
        "shrinkage": Setting(shrinkage, POSITIVE, "the weight of each new tree: scikit-learn's learning_rate"),
        "leaves": Setting(leaves, whole(2, 10**4), "the most leaves of a tree"),
        "leaf_penalty": Setting(leaf_penalty, NOT_NEGATIVE, "the penalty on half a leaf's squared value"),
        "column_share": Setting(column_share, SHARE, "the share of the inputs that each split chooses from"),
    }


FOREST = Engine(
    "Random forest",
    tree_settings(trees=200, max_depth=None, min_leaf=1),
    _forest,
    lambda recipe, shape: recipe["trees"] * (0.0015 + 1e-6 * shape.rows * shape.inputs**0.5),
    lambda recipe: Traits("trees", log_loss=True),
    holds_gil=True,
)
BOOSTING = Engine(
    "Gradient-boosted trees",
    tree_settings(trees=100, max_depth=4, min_leaf=10) | boosting_settings(shrinkage=0.05),
    _boosting,
    lambda recipe, shape: recipe["trees"] * (shape.classes - 1) * (0.001 + 5e-9 * shape.rows * shape.inputs),
    lambda recipe: Traits("trees", log_loss=True),
    holds_gil=True,
)
