"""bagging: a forest of scikit-learn's trees, grown one by one.

On a small table its RandomForestClassifier spends four fifths of the time on setting each tree up.
"""

from typing import Literal

import numpy as np

from biomedpy._utils.settings import Setting
from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput, Traits
from biomedpy.engines.baselines import tree_of, tree_settings
from biomedpy.engines.libraries import one_thread
from biomedpy.engines.logistic import targets_of
from biomedpy.kernels.scoring import Scores
from biomedpy.predictors.trees import Trees, share_log_odds

_PULL = 0.05  # towards the classes' shares. It keeps risks off 0 and 1 by a margin that suits a rare class
_FLOOR = 1e-9


@one_thread()
def _train(given: TrainingInput) -> Trained:
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    recipe, random, train = given.recipe, np.random.RandomState(given.seed % 2**32), given.train
    inputs, targets, is_best = np.ascontiguousarray(train.inputs), targets_of(train), recipe["splits"] == "best"
    grower = DecisionTreeRegressor(
        splitter=recipe["splits"],
        max_depth=recipe["max_depth"],
        min_samples_leaf=recipe["min_leaf"],
        max_features="sqrt" if is_best else 1 / 3,
        random_state=random,
    )
    grown: list = []
    with config_context(skip_parameter_validation=True, assume_finite=True):
        while not grown or (len(grown) < recipe["trees"] and not given.halt[0]):
            draws = np.bincount(random.randint(len(inputs), size=len(inputs)), minlength=len(inputs)) if is_best else 1
            grown.append(grower.fit(inputs, targets, train.row_weights * draws, check_input=False).tree_)
    start = _PULL * np.average(targets, axis=0, weights=train.row_weights)
    trees = [(tree, ((1 - _PULL) / len(grown) * tree.value[:, :, 0]).astype(np.float32)) for tree in grown]

    def score(sample: Sample) -> Scores:
        rows = np.ascontiguousarray(sample.inputs)
        shares = sum((values[tree.apply(rows)] for tree, values in trees), start)
        return np.ascontiguousarray(share_log_odds(shares, _FLOOR).T, np.float32)

    kept = Trees.of(inputs.shape[1], [tree_of(*each) for each in trees], start, _FLOOR) if given.keep_large else None
    return Trained(score, 1.0, predictor=kept)


BAGGING = Engine(
    "A quick forest of random or of extremely randomised trees",
    {
        **tree_settings(trees=100, max_depth=None, min_leaf=3),
        "splits": Setting("best", Literal["best", "random"], "best, on a bootstrap sample; or random, on all rows"),
    },
    _train,
    lambda recipe, shape: recipe["trees"] * (3e-4 + 1e-6 * shape.rows * shape.inputs**0.5),
    lambda recipe: Traits("trees", log_loss=True),
    holds_gil=True,
)
