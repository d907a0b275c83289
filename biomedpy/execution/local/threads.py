"""Trains a plan on this process's threads, with no cluster and no run."""

from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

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
    # A task is one split's recipes that prepare its rows alike.
    recipe_groups = [list(alike) for _, alike in groupby(plan.recipes(), lambda recipe: recipe.prepare)]
    halt = np.zeros(1, np.int32)
    pool = ThreadPoolExecutor(threads)
    try:
        tasks_by_split = [
            [pool.submit(_train, study.dataset, split, recipes, halt, plan.keep_large) for recipes in recipe_groups]
            for study, split in plan.splits()
        ]
        return [[trial for task in tasks for trial in task.result()] for tasks in tasks_by_split]
    finally:
        halt[0] = 1  # after Ctrl-C or a failure, the other threads must stop too
        pool.shutdown(cancel_futures=True)


def _train(
    dataset: Dataset, split: Split, recipes: list[Recipe], halt: NDArray[np.int32], keep_large: bool
) -> list[Trial]:
    prepared = PreparedSplit(dataset, split, recipes[0].prepare)
    preparation = prepared.preparation  # the trials keep this alive, and not the prepared rows
    test_rows = prepared.parts["test"].rows
    trials = []
    for recipe, result in zip(recipes, train_recipes(prepared, recipes, halt, keep_large), strict=True):
        if result.links is None or result.test_scores is None:
            raise RunError(f"{recipe.label} could not be trained: {result.reason}")
        link = result.links[:, :2]
        calibration = result.links[:, 2:]
        test = test_rows.scored(result.test_scores, link, calibration)
        trial = Trial({}, recipe, result.links, None, test, lambda: preparation, result.predictor, result.features)
        trials.append(trial)
    return trials
