"""Whether the rows of supposed subjects are more alike than chance makes them."""

from dataclasses import dataclass

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.checks.chance import binomial_surprise, sample_of
from biomedpy.data.checks.points import standardised
from biomedpy.data.checks.subjects import Codes, Subjects, class_counts, count_subjects

_FEWEST_PAIRS = 10  # of rows within a subject
_MOST_PAIRS = 500
_MOST_FEATURES = 60
_STANDARD_ERRORS = 3
_FARTHEST = 3  # standard deviations, so that one outlier decides nothing


@dataclass(frozen=True, eq=False)
class Likeness:
    """What a table's inputs and labels say of a guess at its subjects."""

    values: Floats  # (row, feature)
    labels: Codes

    def share_labels(
        self, subjects: Subjects, ratio: float = 0.1, surprise: float = 4, against_next: bool = False
    ) -> bool:
        """Whether two rows of a subject differ in label at most `ratio` times as often as any two rows.

        `against_next` compares with rows of the next subject instead. Rows that tie in a strong marker share their
        label too, but so do those of the next value.
        """
        counts = class_counts(subjects, self.labels)
        sizes = counts.sum(axis=1)
        pairs = int((sizes - 1).sum())  # of a row and the next of its subject
        if pairs < _FEWEST_PAIRS:
            return False
        agreeing = float(((counts * (counts - 1)).sum(axis=1) / sizes).sum())
        if against_next:
            shares = counts / sizes[:, None]
            chance = float((shares * np.roll(shares, -1, axis=0)).sum(axis=1) @ (sizes - 1) / pairs)
        else:
            chance = float(((counts.sum(axis=0) / len(subjects)) ** 2).sum())
        if pairs - agreeing > ratio * pairs * (1 - chance):
            return False
        return binomial_surprise(agreeing, pairs, chance) / 2 >= surprise  # halved, as a row is in two pairs

    def are_alike(self, subjects: Subjects, correlation: float, without: int | None = None) -> bool:
        """Whether the intraclass correlation is surely above this, within classes and apart from the feature `without`.

        It is one minus the ratio of two mean squared distances: from a row to another of its subject, and to one of the
        next subject. Where the subjects are values of a real feature, the next is nearly as close.
        """
        features = np.flatnonzero(np.arange(min(self.values.shape[1], _MOST_FEATURES)) != without)
        if not len(features) or len(subjects) - count_subjects(subjects) < _FEWEST_PAIRS:
            return False
        rows = np.concatenate(_triples(subjects))
        first, of_same, of_next = np.split(_residuals(self.values[np.ix_(rows, features)], self.labels[rows]), 3)
        within = ((first - of_same) ** 2).sum(axis=1)
        between = ((first - of_next) ** 2).sum(axis=1)
        margins = (1 - correlation) * between - within
        return bool(margins.mean() > _STANDARD_ERRORS * margins.std(ddof=1) / np.sqrt(len(margins)))


def _triples(subjects: Subjects) -> tuple[Indices, Indices, Indices]:
    """Some rows, for each another of its subject, and one of the next subject."""
    random = np.random.default_rng(0)
    shuffled = random.permutation(len(subjects))
    order = shuffled[np.argsort(subjects[shuffled], kind="stable")]
    places = np.flatnonzero(subjects[order[1:]] == subjects[order[:-1]])
    places = places[sample_of(len(places), _MOST_PAIRS)]

    sizes = np.bincount(subjects)
    starts = np.cumsum(sizes) - sizes
    own = subjects[order[places]]
    following = np.where(own + 1 < len(sizes), own + 1, own - 1)
    return order[places], order[places + 1], order[starts[following] + random.integers(sizes[following])]


def _residuals(values: Floats, labels: Codes) -> Floats:
    """Standardised, after taking out each class's mean."""
    points = standardised(values)
    for label in np.unique(labels):
        in_class = labels == label
        points[in_class] -= points[in_class].mean(axis=0)
    return standardised(points).clip(-_FARTHEST, _FARTHEST)
