"""logreg, forest and boosting: scikit-learn's, to compare with on the same splits."""

from typing import Any

import numpy as np

from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput, Traits
from biomedpy.engines.libraries import log_odds, one_thread
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.base import class_scores
from biomedpy.settings import NOT_NEGATIVE, POSITIVE, Setting, whole

_TREES_AT_ONCE = 25  # between looks at the halt flag


def _fit(model: Any, given: TrainingInput) -> Any:
    weights = None if given.train.class_weights is None else given.train.row_weights
    return model.fit(given.train.inputs.astype(np.float64), given.train.labels, sample_weight=weights)


def _by_decision_function(model: Any) -> Trained:
    @one_thread()
    def score(sample: Sample) -> Scores:
        logits = model.decision_function(sample.inputs.astype(np.float64)).reshape(len(sample.labels), -1)
        return class_scores(logits.T, softmax=True).astype(np.float32)

    return Trained(score, 1.0)


@one_thread()
def _logreg(given: TrainingInput) -> Trained:
    from sklearn.linear_model import LogisticRegression

    strength = 1 / given.recipe["l2"] if given.recipe["l2"] else np.inf
    # Newton's method converges on unscaled inputs too, but costs the square of their number.
    solver = "newton-cholesky" if given.train.inputs.shape[1] * given.train.classes <= 1000 else "lbfgs"
    return _by_decision_function(_fit(LogisticRegression(C=strength, solver=solver, max_iter=1000, tol=1e-6), given))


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
    return Trained(lambda sample: log_odds(model.predict_proba(sample.inputs), 0.5 / trees), 1.0)


@one_thread()
def _boosting(given: TrainingInput) -> Trained:
    from sklearn.ensemble import HistGradientBoostingClassifier

    recipe = given.recipe
    model = HistGradientBoostingClassifier(
        learning_rate=recipe["shrinkage"],
        max_iter=recipe["trees"],
        max_depth=recipe["max_depth"],
        min_samples_leaf=recipe["min_leaf"],
        early_stopping=False,  # it would hold out rows without regard to patients
        random_state=given.seed % 2**32,
    )
    return _by_decision_function(_fit(model, given))


def _tree_settings(trees: int, max_depth: int | None, min_leaf: int) -> dict[str, Setting]:
    return {
        "trees": Setting(trees, whole(1, 10**4), "how many trees"),
        "max_depth": Setting(max_depth, whole(1, 1000), "a tree's greatest depth", optional=True),
        "min_leaf": Setting(min_leaf, whole(1, 10**6), "the fewest rows in a leaf"),
    }


LOGREG = Engine(
    "Logistic regression",
    {"l2": Setting(1.0, NOT_NEGATIVE, "the penalty on half the squared coefficients: scikit-learn's 1 / C")},
    _logreg,
    lambda recipe, shape: 0.005 + 1e-7 * shape.rows * shape.inputs * shape.classes,
    lambda recipe: Traits(log_loss=True, baseline=True),
)
FOREST = Engine(
    "Random forest",
    _tree_settings(trees=200, max_depth=None, min_leaf=1),
    _forest,
    lambda recipe, shape: recipe["trees"] * (0.0015 + 1e-6 * shape.rows * shape.inputs**0.5),
)
BOOSTING = Engine(
    "Gradient-boosted trees",
    {
        **_tree_settings(trees=100, max_depth=4, min_leaf=10),
        "shrinkage": Setting(0.05, POSITIVE, "the weight of each new tree: scikit-learn's learning_rate"),
    },
    _boosting,
    lambda recipe, shape: recipe["trees"] * (shape.classes - 1) * (0.001 + 5e-9 * shape.rows * shape.inputs),
)
