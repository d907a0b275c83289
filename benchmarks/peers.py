"""Our engines against Python's usual tools, per evaluation, on the studies' own shapes."""

import contextlib
import itertools
import tempfile
import time
import warnings

import numpy as np
from scipy.optimize import dual_annealing
from scipy.stats import gmean
from sklearn.neural_network import MLPClassifier

from biomedpy.engines import ENGINES
from biomedpy.engines.base import TrainingInput
from biomedpy.engines.network import network_for
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.exploration.reader import read_plan
from biomedpy.recipe import Prepare, Recipe


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def changed(recipe, **settings):
    return Recipe.from_flat(recipe.flat() | settings)


def ours(recipe, train):
    """CPU seconds per evaluation."""
    given = TrainingInput(recipe, train, None, 1, np.zeros(1, np.int32))
    engine = ENGINES[recipe.algorithm]
    engine.train(given._replace(recipe=changed(recipe, epochs=1)))
    seconds, fit = cpu_seconds(engine.train, given)
    return seconds / fit.evaluations


def cases(name, keep):
    """Each kept recipe of a bundled study, with the training rows of its first repeat."""
    plan = read_plan(name)
    for study, split in plan.splits():
        if split.repeat == 1 and (recipes := [r for r in plan.recipes() if keep(study.settings | r.flat())]):
            train = PreparedSplit(study.dataset, split, Prepare("none")).train
            yield from ((recipe, train) for recipe in recipes)


class NumpyObjective:
    """float32, and whole swarms at once: one matrix product per layer, and one sort for all the AUCs."""

    def __init__(self, recipe, train):
        self.network, self.objective = network_for(recipe, train.inputs.shape[1], 2), recipe["objective"]
        self.inputs, self.labels, self.calls = np.ascontiguousarray(train.inputs.T), train.labels, 0
        self.targets = np.float32([1 - 2 * train.labels, 2 * train.labels - 1])
        self.positives = int(train.labels.sum())
        self.ranks = np.arange(len(train.labels), dtype=np.float32)

    def __call__(self, weights):
        swarm, units, at = np.atleast_2d(weights).astype(np.float32), self.inputs, 0
        self.calls += len(swarm)
        for layer, (a, b) in enumerate(itertools.pairwise(self.network.sizes)):
            if layer:  # numpy's tanh is its quickest route to a sigmoid too
                units = np.tanh(units) if self.network.activation == "tanh" else 0.5 + 0.5 * np.tanh(0.5 * units)
            matrices = swarm[:, at : (at := at + (a + 1) * b)].reshape(-1, b, a + 1)
            units = matrices[..., :a] @ units + matrices[..., a:]
        if self.objective == "rms":
            errors = np.sqrt(((np.tanh(units) - self.targets) ** 2).mean(axis=(1, 2)))
        else:  # it ignores ties, which only favours the peer
            p, n = self.positives, len(self.labels) - self.positives
            errors = 1 - (self.targets[1].clip(0)[units[:, -1].argsort()] @ self.ranks - p * (p - 1) / 2) / (p * n)
        return errors if weights.ndim == 2 else float(errors[0])


def annealer_ratio():
    def keep(s):
        return s["test_fraction"] == 0.3 and s["start_temp"] == 10 and s["hidden"] in ("8", "18x8", "8x18x8")

    ratios = []
    for recipe, train in cases("uci-annealing", keep):
        objective, recipe = NumpyObjective(recipe, train), changed(recipe, epochs=50)
        bounds = [(-5, 5)] * objective.network.weights
        seconds, _ = cpu_seconds(
            dual_annealing, objective, bounds, maxfun=5000, maxiter=5000, no_local_search=True, rng=0
        )
        ratios.append(seconds / objective.calls / ours(recipe, train))
    return gmean(ratios), min(ratios), max(ratios)


def swarm_ratio():
    def keep(s):
        plain = s["objective"] == "auc" and s["balance"] == "none" and not s["correlated"]
        return plain and s["prevalence"] in (0.02, 0.1, 0.5)

    ratios = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # pyswarms writes a log where it stands
        from pyswarms.single import GlobalBestPSO

        for recipe, train in cases("imbalance-simulated", keep):
            objective = NumpyObjective(recipe, train)
            size = objective.network.weights
            start = np.random.default_rng(0).uniform(-1, 1, (10 * size, size))
            swarm = GlobalBestPSO(
                10 * size, size, {"c1": 2, "c2": 2, "w": 0.9}, velocity_clamp=(-0.2, 0.2), init_pos=start
            )
            seconds, _ = cpu_seconds(swarm.optimize, objective, 100, verbose=False)
            ratios.append(seconds / objective.calls / ours(changed(recipe, stop_error=None), train))
    return gmean(ratios), min(ratios), max(ratios)


def backpropagation_ratio():
    def keep(s):
        shape = s["features"], s["train_size"], s["prevalence"], s["correlated"]
        return shape == (5, 1000, 0.5, False) and s["engine"] == "ffbp" and s["balance"] == "none"

    [(recipe, train)] = cases("imbalance-simulated", keep)
    plain = {"solver": "sgd", "learning_rate_init": 0.1, "momentum": 0, "alpha": 0, "n_iter_no_change": 10**6}
    peer = MLPClassifier((3,), "logistic", batch_size=1000, shuffle=False, max_iter=1000, **plain)
    with warnings.catch_warnings(action="ignore"):  # it is not meant to converge
        theirs = min(cpu_seconds(peer.fit, train.inputs, train.labels)[0] / peer.n_iter_ for _ in range(5))
    return theirs / min(ours(recipe, train) for _ in range(5))
