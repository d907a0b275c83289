"""Trains a plan on this process's threads, with no cluster and no run."""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np

from biomedpy.data.dataset import Dataset
from biomedpy.errors import RunError
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.exploration.plan import Plan
from biomedpy.recipe import Recipe
from biomedpy.resampling.splits import Split
from biomedpy.store.records import Trial


def train_on_threads(plan: Plan, threads: int) -> list[list[Trial]]:
    """Each split's trials, in the order of the recipes."""
    halt, pool = np.zeros(1, np.int32), ThreadPoolExecutor(threads)
    alike = [list(group) for _, group in groupby(plan.recipes(), lambda recipe: recipe.prepare)]
    try:
        tasks = [
            [pool.submit(_train, study.dataset, split, each, halt, plan.keep_large) for each in alike]
            for study, split in plan.splits()
        ]
        return [[trial for task in of_split for trial in task.result()] for of_split in tasks]
    finally:
        halt[0] = 1  # after Ctrl-C or a failure, the other threads must stop too
        pool.shutdown(cancel_futures=True)


def _train(dataset: Dataset, split: Split, recipes: list[Recipe], halt: np.ndarray, keep_large: bool) -> list[Trial]:
    prepared, trials = PreparedSplit(dataset, split, recipes[0].prepare), []
    preparation, rows = prepared.preparation, prepared.parts["test"].rows
    for recipe, result in zip(recipes, train_recipes(prepared, recipes, halt, keep_large), strict=True):
        if result.links is None or result.test_scores is None:
            raise RunError(f"{recipe.label} could not be trained: {result.message}")
        test = rows.scored(result.test_scores, result.links[:, :2], result.links[:, 2:])
        trials.append(
            Trial({}, recipe, result.links, None, test, lambda: preparation, result.predictor, result.features)
        )
    return trials
