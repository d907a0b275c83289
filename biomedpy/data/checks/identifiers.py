"""The subjects that a column of IDs may stand for: by the whole cell, or by a part such as the 101 of 101_2."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from biomedpy._utils.arrays import Indices
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks.subjects import FEWEST_SUBJECTS, count_subjects
from biomedpy.data.values.categories import missing_words

_SEPARATORS = ("_", "-", "[.]", "/", "[ ]", ":")
_FORMS = (  # in which _ stands for any separator
    "^(.+)_",  # all but the last part
    "^(.+?)_",  # the first
    "_(.+)$",  # all but the first
    "^.+_(.+)$",  # the last
    "_(.+?)_",  # the second
    "^(.+?_.+?)_",  # the first two
)
_PATTERNS = [
    *(form.replace("_", separator) for separator in _SEPARATORS for form in _FORMS),
    "^([^0-9]*[0-9]+)[A-Za-z]",  # the T12 of T12b
]
_EXAMPLES = 200
_LONGEST_ID = 100  # characters
_FIRST_COLUMNS = 40
_LAST_COLUMNS = 15


def outer_columns(columns: Sequence[int]) -> list[int]:
    """The first and the last few, which is where a wide table has those that are no measurements."""
    return list(dict.fromkeys([*columns[:_FIRST_COLUMNS], *columns[-_LAST_COLUMNS:]]))


@dataclass(frozen=True, eq=False)
class Identifiers:
    text: pa.Array  # null where a row has no ID
    subjects: Indices  # (row,) by the whole cell
    examples: list[str]  # the first different IDs

    @classmethod
    def of(cls, cells: Cells, column: int) -> "Identifiers":
        text = cells.columns[column].text()
        is_missing = pc.is_in(pc.utf8_lower(text), pa.array(list(missing_words((), cells.missing))))
        nulls = pa.nulls(len(text), text.type)  # a plain None garbles a slice: Arrow's GH-49410
        text = pc.if_else(is_missing, nulls, text)
        return cls(text, _subjects(text), text.drop_null().unique()[:_EXAMPLES].to_pylist())

    def parts(self) -> Iterator[tuple[str, Indices]]:
        """Each pattern that fits every ID and joins some of them, with the subjects that it gives."""
        if any(len(example) > _LONGEST_ID for example in self.examples):
            return
        for pattern in _PATTERNS:
            if not all(re.search(pattern, example) for example in self.examples):
                continue
            extracted = pc.extract_regex(self.text, pattern.replace("(", "(?P<subject>", 1))
            if extracted.null_count > self.text.null_count:
                continue
            subjects = _subjects(pc.struct_field(extracted, 0))
            if FEWEST_SUBJECTS <= count_subjects(subjects) < count_subjects(self.subjects):
                yield pattern, subjects


def _subjects(names: pa.Array) -> Indices:
    """Each row's, numbered from 0. A row without a name is its own subject."""
    codes = pc.utf8_lower(names).dictionary_encode().indices.fill_null(-1).to_numpy()
    own_codes = -1 - np.arange(len(names))
    return pd.factorize(np.where(codes < 0, own_codes, codes))[0]
