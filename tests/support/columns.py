"""A table with one column under test, beside one of noise."""

import numpy as np
import pandas as pd
import pytest

from biomedpy.data.load import inspect_table, load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import Refusal

ROWS = 300
LABELS = (np.random.default_rng(100).random(ROWS) < 0.4).astype(int)


def table_with(cells, name="x", labels=LABELS):
    """As text, like a file. None is an empty cell."""
    noise = np.random.default_rng(101).normal(size=len(labels)).round(4)
    text = ["" if cell is None else str(cell) for cell in cells]
    return pd.DataFrame({"noise": noise, name: text, "y": labels})


def with_some(values, *others, each=5):
    return [*np.repeat(np.array(others, dtype=object), each), *values[each * len(others) :]]


def loaded(frame, **options):
    return load_table(frame, TableOptions.of("y", **options))


def findings(frame, **options):
    return [(note.code, note.column) for note in inspect_table(frame, TableOptions.of("y", **options)).notes]


def refusal(frame, **options):
    """The only one."""
    with pytest.raises(Refusal) as caught:
        loaded(frame, **options)
    (note,) = caught.value.notes
    return note


def with_each_remedy(frame):
    """The table as each remedy that has options reads it."""
    return [loaded(frame, **remedy.options) for remedy in refusal(frame).remedies if remedy.options]
