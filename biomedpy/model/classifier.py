"""A finished classifier: preparation, members, calibration, labels and threshold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.data.cases.encoding import encode_cases
from biomedpy.data.cells.cells import Cells, Source
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.novelty import Seen
from biomedpy.data.table import Feature
from biomedpy.model.explanation import Explanation
from biomedpy.model.member import Member, by_preparation, mean_log_odds
from biomedpy.model.training_ranges import seen_by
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
    ranges: dict[int, tuple[float, float]] | None = None  # of the training table's numbers, if that was at hand

    def probabilities(self, values: Floats) -> Floats:
        """(row, column): the positive class's of two, else each class's."""
        return probabilities(mean_log_odds(self.members, values), self.link)

    @cached_property
    def seen(self) -> Seen:
        seen = seen_by(first.preparation for first, *_ in by_preparation(self.members))
        return seen if self.ranges is None else seen._replace(ranges=self.ranges)

    def with_ranges(self, values: Floats) -> "Classifier":
        """One that knows the exact range of each number that it uses, from its training table's values."""
        used = {
            at for each in self.members for at in each.preparation.source_features[each.predictor.used_inputs].tolist()
        }
        lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        known = [at for at in sorted(used) if self.features[at].levels is None and not np.isnan(lows[at])]
        return replace(self, ranges={at: (lows[at], highs[at]) for at in known})

    def reading_like(self, options: Mapping[str, Any]) -> "Classifier":
        """One that reads new cases as these options of a table say, beside what it already knows."""
        return replace(self, reading=self.reading.like(options))

    def read(self, source: Source, sheet: str | None = None, **options: Any) -> Cells:
        """`options` are the caller's, on top of those of training."""
        return self.reading.new_cases(source, self.features, options | {"sheet": sheet})

    def encode(self, cells: Cells) -> Floats:
        """Reads cells as the training table's were read, and warns of what the model cannot use."""
        values, notes = encode_cases(cells, self.features, self.seen)
        for note in notes:
            logger.warning("%s: %s", cells.source, note)
        return values


def calls(chances: Floats, threshold: float | None) -> NDArray[np.intp]:
    """Each row's predicted class."""
    return chances.argmax(axis=1) if threshold is None else (chances[:, -1] >= threshold).astype(np.intp)


def for_every_class(chances: Floats) -> Floats:
    return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances
