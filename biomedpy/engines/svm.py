"""A support vector machine: scikit-learn's, with each class against the rest."""

from typing import Literal

import numpy as np

from biomedpy._utils.settings import POSITIVE, Setting, whole
from biomedpy.engines.base import Engine, Sample, Trained, TrainingInput
from biomedpy.engines.libraries import one_thread
from biomedpy.kernels.scoring import Scores

_MOST_STEPS = 10**7


@one_thread()
def _train(given: TrainingInput) -> Trained:
    from sklearn.svm import SVC

    recipe, inputs = given.recipe, given.train.inputs.astype(np.float64)
    # An offset, such as a year's, changes no distance, but would swamp a linear or polynomial kernel.
    center = inputs.mean(axis=0)
    gamma = recipe["gamma"] or 1 / (inputs.var(axis=0).sum() or 1)
    weights = None if given.train.class_weights is None else given.train.row_weights
    settings = {"C": recipe["cost"], "kernel": recipe["kernel"], "degree": recipe["degree"], "gamma": gamma, "coef0": 1}
    # libsvm's own way, by pairs of classes, gives votes, which rank a class's rows poorly.
    machines = [
        SVC(**settings, max_iter=_MOST_STEPS).fit(inputs - center, given.train.labels == label, sample_weight=weights)
        for label in range(given.train.classes == 2, given.train.classes)
    ]

    def score(sample: Sample) -> Scores:
        return np.array([machine.decision_function(sample.inputs - center) for machine in machines], np.float32)

    stopped = any(machine.fit_status_ for machine in machines)
    return Trained(score, None, warning="the solver did not converge. Scale the inputs, or lower cost." * stopped)


SVM = Engine(
    "Support vector machine",
    {
        "kernel": Setting("rbf", Literal["rbf", "linear", "poly"], "rbf, linear or poly"),
        "cost": Setting(1.0, POSITIVE, "of a row on the wrong side of the margin: scikit-learn's C"),
        "gamma": Setting(None, POSITIVE, "the kernel's sharpness; by default 1 / the inputs' total variance"),
        "degree": Setting(3, whole(1, 10), "of poly"),
    },
    _train,
    lambda recipe, shape: (
        (1 if shape.classes == 2 else shape.classes) * (0.003 + shape.rows**2 * (2e-8 + 1e-9 * shape.inputs))
    ),
)
