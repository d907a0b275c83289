"""A finished classifier: preparation, members, calibration, labels and threshold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.cases.encoding import Cases, encode_cases, unscorable
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.novelty import Seen
from biomedpy.data.checks.overlap import Sketch, overlap_refusal, sketch_of
from biomedpy.data.table import Feature, Table
from biomedpy.model.explanation import Equation, Explanation
from biomedpy.model.member import Member, by_preparation, mean_log_odds
from biomedpy.model.training_ranges import Ranges, seen_by
from biomedpy.outcomes.predictions import probabilities

logger = logging.getLogger("biomedpy")


@dataclass(frozen=True, eq=False)
class Classifier:
    """Works on a Table's values."""

    features: tuple[Feature, ...]
    classes: tuple[str, ...]  # of two, the second is the positive one
    members: Sequence[Member]
    link: Floats  # (column, 2): calibrates the members' mean log-odds
    threshold: float | None  # of two classes: the lowest probability that is called positive
    reading: Reading = field(default_factory=Reading)
    explanation: Explanation | None = None  # what `explain` tells, where building the model found out
    ranges: Ranges | None = None  # of the training table's numbers, if that was at hand
    sketch: Sketch | None = None  # of the training rows, if they were at hand
    is_safe: bool = True  # False if it may hold patients' own values, as one from an earlier release's file or run

    def probabilities(self, values: Floats) -> Floats:
        """(row, column): the positive class's of two, else each class's."""
        return probabilities(mean_log_odds(self.members, values), self.link)

    def log_odds(self, values: Floats) -> Floats:
        """(row, column) calibrated: of the positive class, or of each class against the rest."""
        slopes, intercepts = self.link.T
        return mean_log_odds(self.members, values) * slopes + intercepts

    @cached_property
    def seen(self) -> Seen:
        """The ranges and levels of the training rows, against which new cases are checked."""
        seen = seen_by(group[0].preparation for group in by_preparation(self.members))
        if self.ranges is None:
            return seen
        return seen._replace(ranges=self.ranges)

    def remembering(self, table: Table) -> "Classifier":
        """One that can check new cases against this training table, without a test file's rows."""
        trained = slice(len(table.values) - table.test_rows)
        groups = None if table.groups is None else table.groups[trained]
        return replace(self.with_ranges(table.values[trained]), sketch=sketch_of(table.values[trained], groups))

    def with_ranges(self, values: Floats) -> "Classifier":
        """One that knows the exact range of each number that it uses, from its training table's values."""
        used = np.unique(np.concatenate([member.used_features for member in self.members]))
        lows = np.fmin.reduce(values)  # fmin and fmax pass missing values by
        highs = np.fmax.reduce(values)
        ranges = {
            column: (float(lows[column]), float(highs[column]))
            for column in used.tolist()
            if self.features[column].levels is None and not np.isnan(lows[column])
        }
        return replace(self, ranges=ranges)

    def reading_like(self, options: Mapping[str, Any]) -> "Classifier":
        """One that reads new cases as these options of a table say, beside what it already knows."""
        return replace(self, reading=self.reading.like(options))

    def read(self, source: Source, sheet: str | None = None, **options: Any) -> Cells:
        """`options` are the caller's, on top of those of training."""
        return self.reading.new_cases(source, self.features, options | {"sheet": sheet})

    def cases(self, cells: Cells, label: int | None = None) -> Cases:
        """Encodes the cells and checks them as a cohort, but refuses no finding and logs none.

        `label` is the outcome's column, if the cells have one.
        """
        values, notes = encode_cases(cells, self.features, self.seen, label)
        return Cases(values, unscorable(values, self.features, isinstance(self.explanation, Equation)), notes)

    def training_rows_in(self, values: Floats) -> Note | None:
        """A refusal, whose remedy is `apparent`, if these values of a cohort hold training rows beyond chance."""
        return None if self.sketch is None else overlap_refusal(self.sketch, values)

    def encode(self, cells: Cells) -> Floats:
        """Reads cells as the training table's were read, and warns of what the model cannot use."""
        values, notes = encode_cases(cells, self.features, self.seen)
        for note in notes:
            logger.warning("%s: %s", cells.source, note.with_evidence())
        return values


def calls(probabilities: Floats, threshold: float | None) -> NDArray[np.intp]:
    """Each row's predicted class: by the threshold, or without one the likeliest."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return (probabilities[:, -1] >= threshold).astype(np.intp)


def for_every_class(probabilities: Floats) -> Floats:
    """Of two classes, the negative one gets a column too."""
    if probabilities.shape[1] > 1:
        return probabilities
    return np.hstack([1 - probabilities, probabilities])
