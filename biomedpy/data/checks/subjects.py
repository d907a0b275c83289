"""Arithmetic on subjects: a code from 0 for each row, equal for the rows that belong together."""

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Indices

Codes = NDArray[np.int32]
Subjects = Indices | Codes

FEWEST_SUBJECTS = 6  # fewer are arms or sites
MOST_REPLICATES = 20  # rows of one subject, unless a name or the labels say that they are one's


def count_subjects(subjects: Subjects) -> int:
    return int(subjects.max()) + 1


def count_repeated(subjects: Subjects) -> int:
    """The subjects with several rows."""
    return int((np.bincount(subjects) > 1).sum())


def typical_size(subjects: Subjects) -> float:
    """The rows of a row's subject, as a mean over the rows. Many single rows do not hide one large subject."""
    sizes = np.bincount(subjects)
    return float(sizes @ sizes / len(subjects))


def first_rows(subjects: Subjects) -> Indices:
    return np.sort(np.unique(subjects, return_index=True)[1])


def renumbered(codes: np.ndarray) -> Codes:
    """From 0, in the same order, with none unused."""
    return np.unique(codes, return_inverse=True)[1].astype(np.int32)


def crossed(first: Subjects, second: Subjects) -> Codes:
    """Equal for the rows that agree in both."""
    return renumbered(first.astype(np.int64) * count_subjects(second) + second)


def merged(groups: Codes | None, subjects: Subjects) -> Codes:
    """Groups that share a subject become one. Without groups, each row is one."""
    if groups is None:
        return renumbered(subjects)
    group_of_subject = np.zeros(count_subjects(subjects), np.intp)
    group_of_subject[subjects] = groups
    return renumbered(linked(count_subjects(groups), groups, group_of_subject[subjects])[groups])


def linked(count: int, starts: Subjects, ends: Subjects) -> Codes:
    """The connected components of so many things, where each of `starts` is linked to that of `ends`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(starts)), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int32)


def class_counts(subjects: Subjects, labels: Codes) -> Indices:
    """(subject, class) its rows."""
    class_count = int(labels.max()) + 1
    cells = subjects.astype(np.int64) * class_count + labels
    return np.bincount(cells, minlength=count_subjects(subjects) * class_count).reshape(-1, class_count)
