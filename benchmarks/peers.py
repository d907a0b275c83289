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
        if split.repeat != 1:
            continue
        recipes = [recipe for recipe in plan.recipes() if keep(study.settings | recipe.flat())]
        if recipes:
            train = PreparedSplit(study.dataset, split, Prepare("none")).train
            yield from ((recipe, train) for recipe in recipes)


class NumpyObjective:
    """float32, and whole swarms at once: one matrix product per layer, and one sort for all the AUCs."""

    def __init__(self, recipe, train):
        self.network = network_for(recipe, train.inputs.shape[1], 2)
        self.objective = recipe["objective"]
        self.inputs = np.ascontiguousarray(train.inputs.T)  # (input, row)
        self.targets = np.float32([1 - 2 * train.labels, 2 * train.labels - 1])  # (output, row)
        self.is_positive = np.float32(train.labels)
        self.positives = int(train.labels.sum())
        self.negatives = len(train.labels) - self.positives
        self.ranks = np.arange(len(train.labels), dtype=np.float32)
        self.calls = 0

    def __call__(self, weights):
        swarm = np.atleast_2d(weights).astype(np.float32)  # (network, weight)
        self.calls += len(swarm)
        outputs = self._outputs(swarm)
        if self.objective == "rms":
            errors = np.sqrt(((np.tanh(outputs) - self.targets) ** 2).mean(axis=(1, 2)))
        else:  # by the positives' rank sum. It ignores ties, which only favours the peer
            rank_sums = self.is_positive[outputs[:, -1].argsort()] @ self.ranks
            mann_whitney_u = rank_sums - self.positives * (self.positives - 1) / 2
            errors = 1 - mann_whitney_u / (self.positives * self.negatives)
        return errors if weights.ndim == 2 else float(errors[0])

    def _outputs(self, swarm):
        """(network, output, row)"""
        units = self.inputs
        start = 0
        for layer, (inputs, neurons) in enumerate(itertools.pairwise(self.network.sizes)):
            if layer > 0:  # numpy's tanh is its quickest route to a sigmoid too
                units = np.tanh(units) if self.network.activation == "tanh" else 0.5 + 0.5 * np.tanh(0.5 * units)
            end = start + (inputs + 1) * neurons
            matrices = swarm[:, start:end].reshape(-1, neurons, inputs + 1)
            units = matrices[..., :inputs] @ units + matrices[..., inputs:]
            start = end
        return units


def annealer_ratio():
    def keep(settings):
        is_first_setup = settings["test_fraction"] == 0.3 and settings["start_temp"] == 10
        return is_first_setup and settings["hidden"] in ("8", "18x8", "8x18x8")

    ratios = []
    for recipe, train in cases("uci-annealing", keep):
        objective = NumpyObjective(recipe, train)
        bounds = [(-5, 5)] * objective.network.weight_count
        seconds, _ = cpu_seconds(
            dual_annealing, objective, bounds, maxfun=5000, maxiter=5000, no_local_search=True, rng=0
        )
        ratios.append(seconds / objective.calls / ours(changed(recipe, epochs=50), train))
    return gmean(ratios), min(ratios), max(ratios)


def swarm_ratio():
    def keep(settings):
        plain = settings["objective"] == "auc" and settings["balance"] == "none" and not settings["correlated"]
        return plain and settings["prevalence"] in (0.02, 0.1, 0.5)

    ratios = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # pyswarms writes a log where it stands
        from pyswarms.single import GlobalBestPSO

        for recipe, train in cases("imbalance-simulated", keep):
            objective = NumpyObjective(recipe, train)
            size = objective.network.weight_count
            start = np.random.default_rng(0).uniform(-1, 1, (10 * size, size))
            swarm = GlobalBestPSO(
                10 * size, size, {"c1": 2, "c2": 2, "w": 0.9}, velocity_clamp=(-0.2, 0.2), init_pos=start
            )
            seconds, _ = cpu_seconds(swarm.optimize, objective, 100, verbose=False)
            ratios.append(seconds / objective.calls / ours(changed(recipe, stop_error=None), train))
    return gmean(ratios), min(ratios), max(ratios)


def backpropagation_ratio():
    def keep(settings):
        wanted = {"features": 5, "train_size": 1000, "prevalence": 0.5, "correlated": False}
        wanted |= {"engine": "ffbp", "balance": "none"}
        return all(settings[name] == value for name, value in wanted.items())

    [(recipe, train)] = cases("imbalance-simulated", keep)
    plain = {"solver": "sgd", "learning_rate_init": 0.1, "momentum": 0, "alpha": 0, "n_iter_no_change": 10**6}
    peer = MLPClassifier((3,), "logistic", batch_size=1000, shuffle=False, max_iter=1000, **plain)
    with warnings.catch_warnings(action="ignore"):  # it is not meant to converge
        theirs = min(cpu_seconds(peer.fit, train.inputs, train.labels)[0] / peer.n_iter_ for _ in range(5))
    return theirs / min(ours(recipe, train) for _ in range(5))
