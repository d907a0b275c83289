"""Classes that are too small to estimate anything from."""

import numpy as np

from biomedpy._utils.notes import Note
from biomedpy._utils.text import counted
from biomedpy.data.quoting import excerpt
from biomedpy.outcomes.base import Outcome

_FEWEST_ROWS = 10


def small_classes(outcome: Outcome, label_name: str) -> list[Note]:
    sizes = np.bincount(outcome.labels, minlength=len(outcome.classes))
    notes = []
    for name, size in zip(outcome.classes, sizes.tolist(), strict=True):
        if size < _FEWEST_ROWS:
            text = f"A class has only {counted(size, 'row')}. With under {_FEWEST_ROWS}, its AUC is mostly chance."
            notes.append(Note("small-class", text, column=label_name, evidence=f"That class is {excerpt(name)}."))
    return notes
