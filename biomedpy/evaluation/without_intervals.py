"""Estimates without their intervals, for rows that are too few to give sound ones."""

from dataclasses import replace

from biomedpy import roc


def rates_alone(accuracy: roc.Accuracy) -> roc.Accuracy:
    return replace(
        accuracy,
        sensitivity=value_alone(accuracy.sensitivity),
        specificity=value_alone(accuracy.specificity),
        ppv=value_alone(accuracy.ppv),
        npv=value_alone(accuracy.npv),
    )


def value_alone(estimate: roc.Estimate | None) -> roc.Estimate | None:
    return None if estimate is None else roc.Estimate(estimate.value)
