"""Paired tests of two models on the same rows. A difference is the first model's metric less the second's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy import roc
from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.partitions import Sites
from biomedpy.evaluation.validation.cohort import JudgedModel
from biomedpy.evaluation.validation.performance import lacks_an_outcome
from biomedpy.roc._estimates import compare, jackknife_deviations


@dataclass(frozen=True)
class AcrossSites:
    """The paired t-test of the sites' own AUCs."""

    sites: int  # those with both outcomes
    auc: roc.Comparison | None  # None without any


@dataclass(frozen=True)
class ModelComparison:
    first: str
    second: str
    class_name: str | None  # None where there are two classes
    auc: roc.Comparison | None  # None for a class that no row has
    brier: roc.Comparison
    across_sites: AcrossSites | None


def compare_models(
    first: JudgedModel, second: JudgedModel, column: int, class_name: str | None, sites: Sites | None
) -> ModelComparison:
    truth = first.predictions.truth[:, column]
    groups = first.predictions.groups
    first_risks = first.predictions.probabilities[:, column]
    second_risks = second.predictions.probabilities[:, column]

    auc = None if lacks_an_outcome(truth) else roc.compare_auc(truth, first_risks, second_risks, groups=groups)
    squared_error_differences = (first_risks - truth) ** 2 - (second_risks - truth) ** 2
    brier = _test_mean(squared_error_differences, groups)
    across_sites = None if sites is None else _compare_across_sites(truth, first_risks, second_risks, sites)
    return ModelComparison(first.name, second.name, class_name, auc, brier, across_sites)


def _compare_across_sites(
    truth: NDArray[np.bool_], first_risks: Floats, second_risks: Floats, sites: Sites
) -> AcrossSites:
    differences = []
    for rows in sites.judged.values():
        if not lacks_an_outcome(truth[rows]):
            differences.append(roc.auc(truth[rows], first_risks[rows]) - roc.auc(truth[rows], second_risks[rows]))
    if not differences:
        return AcrossSites(0, None)
    return AcrossSites(len(differences), _test_mean(np.array(differences), groups=None))


def _test_mean(differences: Floats, groups: NDArray[np.int32] | None) -> roc.Comparison:
    """The jackknife's test that the mean is 0, leaving out each group in turn. Without groups it is the paired t."""
    mean = float(differences.mean())
    if groups is None:
        units = np.arange(len(differences))
    else:
        _, units = np.unique(groups, return_inverse=True)
    unit_sizes = np.bincount(units)
    if len(unit_sizes) < 2:
        return roc.Comparison(mean)

    unit_sums = np.bincount(units, weights=differences)
    leave_one_out_means = (differences.sum() - unit_sums) / (len(differences) - unit_sizes)
    deviations = jackknife_deviations(leave_one_out_means)
    return compare(mean, deviations, np.zeros_like(deviations), degrees=len(unit_sizes) - 1)
