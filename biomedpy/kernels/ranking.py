"""The AUC, the partial AUC and the specificity, each as an error: 1 - the metric. They are exact across ties."""

import math

import numpy as np

from biomedpy.kernels.compiling import inlined, inner
from biomedpy.kernels.mann_whitney import twice_u
from biomedpy.kernels.memory import WORD_BYTES, Address
from biomedpy.kernels.order_statistics import all_finite, count_below, nth_lowest
from biomedpy.kernels.problem import AUC, SPECIFICITY
from biomedpy.kernels.simd import LANES, Pointer, advance, floats

_ROUNDING = 1e-9  # a tenth of 100 positives is 10, not 9.999999999999998


@inner
def ranking_error(
    positives: Pointer,
    positive_count: int,
    all_positives: int,
    negatives: Pointer,
    negative_count: int,
    all_negatives: int,
    objective: int,
    min_sensitivity: float,
    scratch: Address,
) -> float:
    """Of two classes' scores, and infinite if one is not finite.

    Given fewer scores than `all_positives` or `all_negatives`, it takes the rest as ranked perfectly: a lower bound.
    """
    if not (all_finite(positives, positive_count) and all_finite(negatives, negative_count)):
        return np.inf
    if objective == AUC:
        twice_misordered = twice_u(positives, positive_count, negatives, negative_count, scratch)
        return twice_misordered / (2 * all_positives * all_negatives)

    # The threshold is the score of the positive at which the ROC curve reaches the sensitivity.
    allowed_false_negatives = (1 - min_sensitivity) * all_positives
    if objective == SPECIFICITY:
        rank = min(math.floor(allowed_false_negatives + _ROUNDING) + 1, all_positives)
    else:
        rank = max(math.ceil(allowed_false_negatives - _ROUNDING), 1)
    if rank > positive_count:
        return 0.0
    threshold = nth_lowest(positives, positive_count, rank)
    negatives_below, negatives_at_most = count_below(negatives, negative_count, threshold)
    false_positives = negative_count - negatives_below
    if objective == SPECIFICITY:
        return false_positives / all_negatives

    # The partial AUC index of Jiang, Metz and Nishikawa (1996) is the mean specificity above the sensitivity.
    # Its error is the area left of the curve there, in pairs. Positives below the threshold count whole.
    lowest_positives = floats(scratch)
    positives_below = 0
    tied_positives = 0
    for i in range(positive_count):  # without a branch: a score that is not below is overwritten
        lowest_positives[positives_below] = positives[i]
        positives_below += positives[i] < threshold
        tied_positives += positives[i] == threshold
    free_scratch = scratch + WORD_BYTES * (positives_below // LANES + 1) * LANES
    area = twice_u(lowest_positives, positives_below, negatives, negative_count, free_scratch) / 2

    # Those at the threshold lie on a straight segment of the curve, of which a trapezium counts.
    height = allowed_false_negatives - positives_below
    tied_negatives = negatives_at_most - negatives_below
    area += height * (false_positives - tied_negatives * height / (2 * tied_positives))
    return area / (allowed_false_negatives * all_negatives)


@inlined
def first_scored_class(classes: int) -> int:
    """Two classes have one column of scores, which is the positive class's. More have a column each."""
    return 1 if classes == 2 else 0


@inner
def mean_ranking_error(
    scores: Pointer,  # (column, stride)
    stride: int,
    classes: int,
    starts: Pointer,  # (class + 1,) each class's first row
    class_totals: Pointer,  # (class,) the weight of each class's rows
    objective: int,
    min_sensitivity: float,
    scratch: Address,
) -> float:
    """Each class against the rest, averaged over the classes that have rows.

    A class's false-positive rate is a weighted mean over the other classes, and so its error is too.
    """
    first_class = first_scored_class(classes)
    summed_errors = 0.0
    ranked_classes = 0
    for positive in range(first_class, classes):
        positive_count = np.int64(starts[positive + 1] - starts[positive])
        if positive_count == 0:
            continue
        column = advance(scores, (positive - first_class) * stride)
        weighted_errors = 0.0
        total_weight = 0.0
        for negative in range(classes):
            negative_count = np.int64(starts[negative + 1] - starts[negative])
            if negative == positive or negative_count == 0:
                continue
            error = ranking_error(
                positives=advance(column, starts[positive]),
                positive_count=positive_count,
                all_positives=positive_count,
                negatives=advance(column, starts[negative]),
                negative_count=negative_count,
                all_negatives=negative_count,
                objective=objective,
                min_sensitivity=min_sensitivity,
                scratch=scratch,
            )
            weight = class_totals[negative] if classes > 2 else 1.0
            weighted_errors += weight * error
            total_weight += weight
        summed_errors += weighted_errors / total_weight
        ranked_classes += 1
    return summed_errors / ranked_classes
