"""Networks and their errors in plain float64, sharing no code with the kernels, and short ways to train."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_softmax
from sklearn.metrics import roc_curve

from biomedpy.engines import ENGINES
from biomedpy.engines.base import Sample, TrainingInput
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.exploration.reader import read_plan
from biomedpy.recipe import Prepare, Recipe, Topology

ACTIVATIONS = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda z: np.maximum(z, 0)}


def outputs(sizes, activation, weights, inputs):
    """(row, output), before the output neurons' activation."""
    units = inputs.astype(float)
    remaining = weights.astype(float)
    for fan_in, neurons in pairwise(sizes):
        layer, remaining = np.split(remaining, [(fan_in + 1) * neurons])
        layer = layer.reshape(neurons, fan_in + 1)
        sums = units @ layer[:, :-1].T + layer[:, -1]
        units = ACTIVATIONS[activation](sums)
    return sums


def ranking(objective, is_positive, scores, row_weights=None, min_sensitivity=0.9):
    """From scikit-learn's ROC curve. An area is the mean specificity over the sensitivities that count."""
    fpr, tpr, _ = roc_curve(is_positive, scores, sample_weight=row_weights, drop_intermediate=False)
    if objective == "specificity":
        return 1 - fpr[tpr >= min_sensitivity - 1e-12].min()
    lowest_tpr = min_sensitivity if objective == "pauc" else 0
    area = 0
    for (fpr_from, tpr_from), (fpr_to, tpr_to) in pairwise(zip(fpr, tpr, strict=True)):
        start = max(tpr_from, lowest_tpr)
        if tpr_to > start:
            fpr_at_start = fpr_from + (fpr_to - fpr_from) * (start - tpr_from) / (tpr_to - tpr_from)
            area += (tpr_to - start) * (1 - (fpr_at_start + fpr_to) / 2)
    return area / (1 - lowest_tpr)


def error(objective, activation, sums, sample, min_sensitivity=0.9):
    row_weights = sample.row_weights
    targets = np.eye(sample.classes)[sample.labels][:, -sums.shape[1] :]  # (row, output)
    if objective == "rms":
        residuals = np.tanh(sums) - (2 * targets - 1) if activation == "tanh" else expit(sums) - targets
        return np.sqrt(np.average((residuals**2).mean(axis=1), weights=row_weights))
    if objective == "cross_entropy":
        logits = np.column_stack([np.zeros(len(sums)), sums]) if sums.shape[1] == 1 else sums
        log_likelihoods = log_softmax(logits, axis=1)[np.arange(len(sums)), sample.labels]
        return -np.average(log_likelihoods, weights=row_weights)
    columns = [-1] if sample.classes == 2 else range(sample.classes)
    return 1 - np.mean([ranking(objective, targets[:, c], sums[:, c], row_weights, min_sensitivity) for c in columns])


def draw_sample(counts, features=4, seed=0, class_weights=None, separation=0.9):
    """Normal inputs around a mean for each class."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    means = separation * np.cos(np.outer(labels, np.arange(1, features + 1)))
    inputs = random.normal(size=(len(labels), features)) + means
    return Sample(inputs.astype(np.float32), labels, len(counts), class_weights)


def fit(algorithm, train, validation=None, seed=1, halt=None, keep_large=False, **settings):
    """Trains an engine at its defaults but for the settings. A network has hidden layers of 5 and 3."""
    engine = ENGINES[algorithm]
    flat = {"engine": algorithm, "algorithm": algorithm, "balance": "none"}
    flat |= Prepare()._asdict()
    flat |= Topology("5x3")._asdict()
    flat |= {name: setting.default for name, setting in engine.settings.items()}
    if halt is None:
        halt = np.zeros(1, np.int32)
    return engine.train(TrainingInput(Recipe.from_flat(flat | settings), train, validation, seed, halt, keep_large))


def train_in_process(exploration):
    """Each trial's prepared split, recipe and result, without a cluster."""
    plan = read_plan(exploration)
    recipes = list(plan.recipes())
    trials = []
    for study, split in plan.splits():
        prepared = PreparedSplit(study.dataset, split, recipes[0].prepare)
        results = train_recipes(prepared, recipes, np.zeros(1, np.int32))
        trials += [(prepared, recipe, result) for recipe, result in zip(recipes, results, strict=True)]
    return trials
