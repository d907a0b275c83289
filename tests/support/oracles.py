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
    units, weights = inputs.astype(float), weights.astype(float)
    for a, b in pairwise(sizes):
        matrix, weights = weights[: (a + 1) * b].reshape(b, a + 1), weights[(a + 1) * b :]
        sums = units @ matrix[:, :a].T + matrix[:, a]
        units = ACTIVATIONS[activation](sums)
    return sums


def ranking(objective, is_positive, scores, row_weights=None, min_sensitivity=0.9):
    fpr, tpr, _ = roc_curve(is_positive, scores, sample_weight=row_weights, drop_intermediate=False)
    if objective == "specificity":
        return 1 - fpr[tpr >= min_sensitivity - 1e-12].min()
    low = min_sensitivity if objective == "pauc" else 0
    area = 0
    for (f0, t0), (f1, t1) in pairwise(zip(fpr, tpr, strict=True)):
        if t1 > max(t0, low):
            start = max(t0, low)
            area += (t1 - start) * (1 - (f1 + f0 + (f1 - f0) * (start - t0) / (t1 - t0)) / 2)
    return area / (1 - low)


def error(objective, activation, sums, sample, min_sensitivity=0.9):
    labels, row_weights = sample.labels, sample.row_weights
    targets = np.eye(sample.classes)[labels][:, -sums.shape[1] :]
    if objective == "rms":
        misses = np.tanh(sums) - (2 * targets - 1) if activation == "tanh" else expit(sums) - targets
        return np.sqrt(np.average((misses**2).mean(axis=1), weights=row_weights))
    if objective == "cross_entropy":
        logits = np.column_stack([np.zeros(len(sums)), sums]) if sums.shape[1] == 1 else sums
        return -np.average(log_softmax(logits, axis=1)[np.arange(len(sums)), labels], weights=row_weights)
    columns = [-1] if sample.classes == 2 else range(sample.classes)
    return 1 - np.mean([ranking(objective, targets[:, c], sums[:, c], row_weights, min_sensitivity) for c in columns])


def draw_sample(counts, features=4, seed=0, class_weights=None, gap=0.9):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    inputs = random.normal(size=(len(labels), features)) + gap * np.cos(np.outer(labels, np.arange(1, features + 1)))
    return Sample(inputs.astype(np.float32), labels, len(counts), class_weights)


def fit(algorithm, train, validation=None, seed=1, halt=None, **settings):
    engine = ENGINES[algorithm]
    flat = {"engine": algorithm, "algorithm": algorithm, "balance": "none", **Prepare()._asdict()}
    flat |= Topology("5x3")._asdict() | {name: setting.default for name, setting in engine.settings.items()}
    return engine.train(
        TrainingInput(
            Recipe.from_flat(flat | settings), train, validation, seed, np.zeros(1, np.int32) if halt is None else halt
        )
    )


def train_in_process(exploration):
    """Each trial's prepared split, recipe and outcome, without a cluster."""
    plan, trials = read_plan(exploration), []
    recipes = list(plan.recipes())
    for study, split in plan.splits():
        prepared = PreparedSplit(study.dataset, split, recipes[0].prepare)
        outcomes = train_recipes(prepared, recipes, np.zeros(1, np.int32))
        trials += [(prepared, recipe, outcome) for recipe, outcome in zip(recipes, outcomes, strict=True)]
    return trials
