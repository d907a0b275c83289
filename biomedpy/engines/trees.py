"""What the engines that grow scikit-learn's trees share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import NOT_NEGATIVE, POSITIVE, Setting, real, whole
from biomedpy.engines.base import Sample, Traits
from biomedpy.predictors.trees import LEAF, Tree, Trees
from biomedpy.recipe import Recipe

SHARE = real(gt=0, le=1)


class GrownTree(NamedTuple):
    structure: Any  # the `tree_` of a scikit-learn decision tree
    values: NDArray[Any]  # (node, column) what a leaf adds to a row's sums


def sum_of_leaves(trees: Sequence[GrownTree], start: Floats, sample: Sample) -> Floats:
    """(row, column)"""
    inputs = np.ascontiguousarray(sample.inputs)
    sums = start
    for tree in trees:
        sums = sums + tree.values[tree.structure.apply(inputs)]
    return sums


def as_predictor(trees: Sequence[GrownTree], inputs: int, start: Floats, floor: float | None = None) -> Trees:
    return Trees.of(inputs, [_as_arrays(tree) for tree in trees], start, floor)


def _as_arrays(tree: GrownTree) -> Tree:
    structure = tree.structure
    is_leaf = structure.children_left < 0
    return Tree(
        tested=np.where(is_leaf, LEAF, structure.feature),
        thresholds=structure.threshold,
        children=np.column_stack([structure.children_left, structure.children_right]),
        values=tree.values,
    )


def tree_traits(recipe: Recipe) -> Traits:
    return Traits(predictor="trees", log_loss=True)


def tree_settings(trees: int, max_depth: int | None, min_leaf: int) -> dict[str, Setting]:
    return {
        "trees": Setting(trees, whole(1, 10**4), "how many trees"),
        "max_depth": Setting(max_depth, whole(1, 1000), "a tree's greatest depth", optional=True),
        "min_leaf": Setting(min_leaf, whole(1, 10**6), "the fewest rows in a leaf"),
    }


def boosting_settings(
    shrinkage: float, leaves: int | None = None, leaf_penalty: float | None = None, column_share: float | None = None
) -> dict[str, Setting]:
    """None stands for scikit-learn's own default."""
    return {
        "shrinkage": Setting(shrinkage, POSITIVE, "the weight of each new tree: scikit-learn's learning_rate"),
        "leaves": Setting(leaves, whole(2, 10**4), "the most leaves of a tree"),
        "leaf_penalty": Setting(leaf_penalty, NOT_NEGATIVE, "the penalty on half a leaf's squared value"),
        "column_share": Setting(column_share, SHARE, "the share of the inputs that each split chooses from"),
    }
