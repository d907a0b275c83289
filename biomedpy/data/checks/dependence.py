"""Rows that are not independent: copies, replicates and repeated IDs. Split apart, they flatter every estimate."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.checks import likeness
from biomedpy.data.columns.kinds import understand
from biomedpy.data.columns.unusable import date_flaw
from biomedpy.data.formats.raw_cells import numbers_in
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.data.values.categories import missing_words
from biomedpy.data.values.column_names import IDENTIFIER, is_named, names_patients
from biomedpy.errors import InputError, argument

Codes = NDArray[np.int32]

_PATTERNS = [  # for the part of an ID that may name the subject
    *(
        form.replace("_", mark)
        for mark in ("_", "-", "[.]", "/", "[ ]", ":")
        for form in ("^(.+)_", "^(.+?)_", "_(.+)$", "^.+_(.+)$", "_(.+?)_", "^(.+?_.+?)_")
    ),
    "^([^0-9]*[0-9]+)[A-Za-z]",
]
_FEW_SUBJECTS = 6  # fewer parts of an ID are arms or sites
_LONGEST_ID = 100


def independent_rows(
    cells: Cells, label: int, labels: Codes, groups: Codes | None, duplicates: str | None
) -> tuple[Indices, Codes | None, list[str]]:
    """For cases that are scored and not trained on: the rows to keep, their groups, and warnings."""
    inputs = {}
    for column in range(len(cells.names)):
        with suppress(InputError):  # only the columns in use must be sound
            if column != label and (found := understand(cells, column, cells.missing, False, [], [])):
                inputs[column] = found[1]
    values = np.column_stack([np.empty((len(cells), 0)), *inputs.values()])
    kept, groups, notes = without_copies(cells, values, labels, groups, duplicates)
    cells = cells if len(kept) == len(cells) else cells.select(kept)
    return kept, groups, notes + related_rows(cells, list(inputs), values[kept], labels[kept], groups, {label})


def without_copies(
    cells: Cells, values: Floats, labels: Codes, groups: Codes | None, duplicates: str | None
) -> tuple[Indices, Codes | None, list[str]]:
    """Acts on `duplicates`. A copy has the inputs and the label of an earlier row, whatever its ID."""
    rows = np.arange(len(labels))
    if duplicates == "keep":
        return rows, groups, []
    originals = likeness.originals(values, labels)
    copies = np.flatnonzero(originals != rows)
    if duplicates is None:
        if groups is not None:
            copies = copies[groups[copies] != groups[originals[copies]]]
        if len(copies) < max(2, len(rows) / 100) or likeness.coincide(values, labels, originals, copies):
            return rows, groups, []
        warning = (
            f"{DEPENDENT_ROWS}: {len(copies):,} of the {len(rows):,} rows are duplicates of other rows, as "
            f"{cells.name_rows(copies[:1])} is of {cells.name_rows(originals[copies[:1]])}. Copies make estimates "
            f"look better and surer than they are. Add {argument('duplicates', 'drop')}, or "
            f"{argument('duplicates', 'group')} to keep them in one fold. If they are different patients, add "
            f"{argument('duplicates', 'keep')}."
        )
        return rows, groups, [Note("copied-rows", warning, Severity.GRAVE)]
    if not len(copies):
        return rows, groups, ["`duplicates` changes nothing: no row repeats another."]
    what = f"{counted(len(copies), 'duplicate row')} ({cells.name_rows(copies)})"
    if duplicates == "group":
        return rows, _merged(originals, groups), [f"Grouped {what} with their originals."]
    kept = np.flatnonzero(originals == rows)
    return kept, None if groups is None else _renumbered(groups[kept]), [f"Dropped {what}."]


def related_rows(
    cells: Cells, inputs: list[int], values: Floats, labels: Codes, groups: Codes | None, skip: Collection[int | None]
) -> list[str]:
    """One warning at most. `values` are those of the columns `inputs`, and the columns in `skip` are not suspected."""
    rows = np.arange(len(labels)) if groups is None else np.sort(np.unique(groups, return_index=True)[1])
    if len(rows) < len(labels):  # what is left to find lies between the groups
        cells, values, labels = cells.select(rows), values[rows], labels[rows]
    evidence, used = likeness.Evidence(values, labels), {*inputs, *skip}
    spare = [column for column in range(len(cells.names)) if column not in used]
    spare.sort(key=lambda column: not names_patients(cells.names[column], range(11)))

    def findings() -> Iterator[str]:
        for column in spare[:50]:
            yield from _in_identifier(cells, column, evidence)
        for at, column in enumerate(inputs):
            if (subjects := evidence.named_by(at)) is not None:
                yield _repeats(cells, column, subjects, ", whose rows are alike and share a label")
        if twins := evidence.near_copies():
            yield (
                f"most have near copies, such as {cells.name_rows(twins)}, as replicates of one sample do. If that is "
                "what they are, give `group` a column that says whose each row is."
            )

    found = next(findings(), None)
    if found is None:
        return []
    text = f"{DEPENDENT_ROWS}: {found} Otherwise estimates look better and surer than they are."
    return [Note("repeated-id", text, Severity.GRAVE)]


def _in_identifier(cells: Cells, column: int, evidence: likeness.Evidence) -> Iterator[str]:
    """A column that is no input: it may name the patient, as a whole or in part."""
    name, text = cells.names[column], cells.columns[column].text()
    is_gap = pc.is_in(pc.utf8_lower(text), pa.array(list(missing_words((), cells.missing))))
    text = pc.if_else(is_gap, pa.nulls(len(text), text.type), text)  # a plain None garbles a slice: Arrow's GH-49410
    subjects, levels = _subjects(text), text.drop_null().unique()[:200].to_pylist()
    repeats = _count(subjects) < len(cells)
    if repeats and names_patients(name, levels):
        yield _repeats(cells, column, subjects, "")
    if len(levels) < _FEW_SUBJECTS or (cells.columns[column].kind == "numeric" and not is_named(IDENTIFIER, name)):
        return
    if repeats and evidence.supports(subjects, strictly=True):
        yield _repeats(cells, column, subjects, ", whose rows are alike and share a label")
    if not is_named(IDENTIFIER, name) and (date_flaw(levels) or any(numbers_in(levels))):
        return  # a month is no subject, and neither is the whole part of a measurement
    found = []
    for pattern in _PATTERNS:
        if all(len(each) <= _LONGEST_ID and re.search(pattern, each) for each in levels):
            extracted = pc.extract_regex(text, pattern.replace("(", "(?P<subject>", 1))
            if extracted.null_count > text.null_count:
                continue
            parts = _subjects(pc.struct_field(extracted, 0))
            if _FEW_SUBJECTS <= _count(parts) < _count(subjects) and evidence.supports(parts, strictly=False):
                found.append((_count(parts), pattern, parts))
    if found:
        count, pattern, parts = min(found, key=lambda each: each[0])
        pair = np.flatnonzero(parts == np.bincount(parts).argmax())[:2]
        yield (
            f'column "{name}" looks like {count:,} subjects with replicates, such as '
            f"{' and '.join(excerpt(cells.cell(row, column)) for row in pair)}. If so, add {argument('group', name)} "
            f"{argument('group_pattern', pattern)} to keep each one's rows together."
        )


def _repeats(cells: Cells, column: int, subjects: Indices, why: str) -> str:
    return (
        f'column "{cells.names[column]}" repeats, with {_count(subjects):,} values in {len(cells):,} rows{why}. '
        f"If it names the patient, add {argument('group', cells.names[column])} to keep each one's rows together."
    )


def _subjects(names: pa.Array) -> Indices:
    """Each row's, numbered from 0. A row without a name is its own."""
    subjects = pc.utf8_lower(names).dictionary_encode().indices.fill_null(-1).to_numpy()
    return pd.factorize(np.where(subjects < 0, -1 - np.arange(len(names)), subjects))[0]


def _count(subjects: Indices) -> int:
    return int(subjects.max()) + 1


def _renumbered(codes: np.ndarray) -> Codes:
    return np.unique(codes, return_inverse=True)[1].astype(np.int32)


def _merged(originals: Indices, groups: Codes | None) -> Codes:
    """Groups that share a copied row become one."""
    if groups is None:
        return _renumbered(originals)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(groups)), (groups, groups[originals])), shape=(groups.max() + 1,) * 2)
    return _renumbered(connected_components(links, directed=False)[1][groups])
