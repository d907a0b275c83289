"""The plain outcome: each row is of one of two or more classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy.outcomes.base import Outcome


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    kind = "classes"

    @property
    def truth(self) -> NDArray[np.bool_]:
        """(row, column) whether a row is of the class that a column of scores is for."""
        scored_classes = [1] if self.score_columns == 1 else np.arange(self.score_columns)
        return self.labels[:, None] == scored_classes


def as_classes(outcome: Outcome) -> Classes:
    """For code that knows only classes, and would misread another kind's labels."""
    if not isinstance(outcome, Classes):
        raise TypeError(f"this needs classes, and the outcome is {outcome.kind}")
    return outcome
