"""Trains a plan on this process's threads, with no cluster and no run."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from biomedpy.data.dataset import Dataset
from biomedpy.data.splits import Indices, Split
from biomedpy.data.table import Table
from biomedpy.engines.base import Recipe
from biomedpy.ensemble.selection import Scored, choose, distinct
from biomedpy.errors import RunError
from biomedpy.execution.trials import PreparedSplit, train_recipes
from biomedpy.exploration.plan import Plan
from biomedpy.model.member import Member, trained_member
from biomedpy.model.model import Classifier


@dataclass(frozen=True)
class _EveryRow(Split):
    """Trains on all rows. The pipeline wants test rows too, and their scores go unused."""

    def indices(self, dataset: Dataset, table: Table) -> tuple[Indices, None, Indices]:
        return np.arange(len(table.labels)), None, np.unique(table.labels, return_index=True)[1]


def train_classifier(plan: Plan, threads: int) -> Classifier:
    """With folds, the ensemble that `ensemble` would choose. Without, the plain mean of the networks."""
    dataset, (members, tests) = plan.datasets[0], train_splits(plan, threads)
    if not plan.studies[0].design.folds:
        columns = len(members[0][0].link)
        link, threshold = np.tile([1.0, 0.0], (columns, 1)), 0.5 if columns == 1 else None
        return Classifier(dataset.features, dataset.classes, members[0], link, threshold)
    choice = choose(tests, distinct(tests, np.arange(plan.recipe_count)))
    chosen = [own[configuration] for own in members for configuration in choice.configurations]
    return Classifier(dataset.features, dataset.classes, chosen, choice.link, choice.threshold)


def train_splits(plan: Plan, threads: int) -> tuple[list[list[Member]], list[Scored]]:
    """Each split's networks, and their scores of its test rows."""
    dataset, design = plan.datasets[0], plan.studies[0].design
    splits = [split for _, split in plan.splits()] if design.folds else [_EveryRow(plan.seed, design)]
    halt, pool = np.zeros(1, np.int32), ThreadPoolExecutor(threads)
    alike = [list(group) for _, group in groupby(plan.recipes(), lambda recipe: (recipe["scale"], recipe["select"]))]
    try:
        tasks = [[pool.submit(_train, dataset, split, recipes, halt) for recipes in alike] for split in splits]
        trained = [[task.result() for task in own] for own in tasks]
    finally:
        halt[0] = 1  # after Ctrl-C or a failure, the other threads must stop too
        pool.shutdown(cancel_futures=True)
    members = [[member for own, _ in parts for member in own] for parts in trained]
    return members, [replace(parts[0][1], log_odds=np.vstack([own.log_odds for _, own in parts])) for parts in trained]


def _train(dataset: Dataset, split: Split, recipes: list[Recipe], halt: np.ndarray) -> tuple[list[Member], Scored]:
    prepared = PreparedSplit(dataset, split, recipes[0]["scale"], recipes[0]["select"])
    members, log_odds = [], []
    for recipe, result in zip(recipes, train_recipes(prepared, recipes, halt), strict=True):
        if result.weights is None or result.links is None or result.test_scores is None:
            raise RunError(f"A network could not be trained: {result.message}")
        members.append(member := trained_member(recipe, prepared.preparation, result.weights, result.links))
        log_odds.append(result.test_scores.T * member.link[:, 0] + member.link[:, 1])
    table, rows = dataset.table, prepared.test_indices
    assert table and rows is not None
    groups = None if table.groups is None else table.groups[rows]
    return members, Scored(table.row_numbers[rows], table.labels[rows], groups, np.array(log_odds, np.float32))
