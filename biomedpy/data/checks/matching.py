"""The sets of a matched study: each holds a case and its controls, far more regularly than chance deals them."""

import re
from collections.abc import Sequence

import numpy as np

from biomedpy.data.checks.chance import binomial_surprise
from biomedpy.data.checks.subjects import Codes, Subjects, count_subjects, crossed
from biomedpy.data.checks.suspects import MATCHED_SET, Suspect
from biomedpy.data.values.column_names import is_named

_CASE_NUMBER = re.compile(r"id|case ?(id|no|nr|num|number)")  # which its controls may carry too
_FEWEST_SETS = 8
_LARGEST_SET = 30  # rows, as a mean
_REGULAR_SHARE = 0.8  # of the sets. Some lose a member to missing values
_SURPRISE = 13
_SURPRISE_IF_NAMED = 5


def matched_sets(suspects: Sequence[Suspect], labels: Codes, groups: Codes | None) -> Suspect | None:
    """The column that fits best. A variable that was matched on fits too, but less well than the sets."""
    class_sizes = np.bincount(labels)
    is_case = labels == np.where(class_sizes > 0, class_sizes, len(labels) + 1).argmin()
    best, best_fit = None, (False, 0.0)
    for suspect in suspects:
        has_name = is_named(MATCHED_SET, suspect.name)
        is_patient = suspect.names_patients and not is_named(_CASE_NUMBER, suspect.name)
        if not has_name and is_patient:
            continue
        surprise = _surprise(suspect.subjects, is_case, has_name)
        if surprise < (_SURPRISE_IF_NAMED if has_name else _SURPRISE):
            continue
        if not has_name and groups is not None and _are_the_same(groups, suspect.subjects):
            continue  # the user says that these are patients
        if (has_name, surprise) > best_fit:
            best, best_fit = suspect, (has_name, surprise)
    return best


def _surprise(sets: Subjects, is_case: np.ndarray, has_name: bool) -> float:
    """Of so many sets with a single case or a single control. With a name for sets, any mixture counts too."""
    sizes = np.bincount(sets)
    cases = np.bincount(sets, is_case)[sizes > 1]
    sizes = sizes[sizes > 1]
    if len(sizes) < _FEWEST_SETS or sizes.mean() > _LARGEST_SET:
        return 0.0
    if not has_name and sizes.sum() < len(sets) / 2:
        return 0.0
    share = cases.sum() / sizes.sum()
    one_case = sizes * share * (1 - share) ** (sizes - 1)
    one_control = sizes * (1 - share) * share ** (sizes - 1)
    patterns = [
        (cases == 1, one_case),
        ((cases == 1) | (cases == sizes - 1), np.where(sizes == 2, one_case, one_case + one_control)),
    ]
    if has_name:
        patterns.append(((cases > 0) & (cases < sizes), 1 - share**sizes - (1 - share) ** sizes))
    surprises = [
        binomial_surprise(int(fits.sum()), len(sizes), float(probabilities.mean()))
        for fits, probabilities in patterns
        if fits.mean() >= _REGULAR_SHARE
    ]
    return max(surprises, default=0.0)


def _are_the_same(groups: Codes, sets: Subjects) -> bool:
    return count_subjects(groups) == count_subjects(sets) == count_subjects(crossed(groups, sets))
