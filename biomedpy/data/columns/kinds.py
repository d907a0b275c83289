"""Decides whether a column is a number, a category, or nothing that a classifier should learn from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.parsing import Parsed
from biomedpy.data.columns.far_values import far_values
from biomedpy.data.columns.remarks import (
    FEW_NUMBERS,
    code_remarks,
    numeric_remarks,
    text_remarks,
)
from biomedpy.data.columns.unusable import date_flaw, emptiness, numeric_flaw, text_flaw
from biomedpy.data.quoting import excerpt
from biomedpy.data.table import Feature
from biomedpy.data.values.categories import fold, in_order, level_codes, missing_words, tidy
from biomedpy.data.values.numbers import matches
from biomedpy.errors import InputError

MAX_LEVELS = 1000  # of a column that the user lists as categorical
_SURELY_MANY = 10_000  # spellings, which would be slow to merge

Values = NDArray[np.float64]
Verdict = tuple[Feature, Values, list[str]] | str  # with the remarks on it, or else why it is dropped


def understand(
    cells: Cells, column: int, missing: Sequence[str], categorical: bool, remarks: list[str], dropped: list[str]
) -> tuple[Feature, Values] | None:
    """The column's feature and values, or None once `dropped` says why. `categorical` is the user's word."""
    name, source = cells.names[column], cells.columns[column]
    is_declared = categorical or (source.kind == "categorical" and not source.forced)
    parsed = None if is_declared else cells.parse(column, missing)
    if parsed is not None and (source.forced or _is_numeric(parsed)):
        verdict = _as_numbers(cells, column, parsed)
    else:
        verdict = _as_text(cells, column, missing, categorical, parsed)
    if isinstance(verdict, str):
        dropped.append(f'Dropped column "{name}": {verdict}')
        return None
    feature, values, found = verdict
    remarks += [f'Column "{name}": {remark}' for remark in found]
    return feature, values


def _as_numbers(cells: Cells, column: int, parsed: Parsed) -> Verdict:
    name, (distinct, counts) = cells.names[column], _tally(parsed.values)
    if (forced := cells.columns[column].forced) and not len(distinct) and parsed.words.any():
        remedy = "Give its words values with `recode`, or leave it out of `numeric`."
        raise cells.doubted(column, (int(parsed.words.argmax()), f"is not a number, and no cell is. {remedy}"))
    flaw = emptiness(len(distinct), counts.sum(), len(cells))
    flaw = flaw or ("" if forced else numeric_flaw(cells, column, parsed.values, distinct))
    if parsed.doubt and (not flaw or np.isinf(distinct).any()):
        raise cells.doubted(column, parsed.doubt)
    if flaw:
        return flaw
    doubts = [*code_remarks(cells, column, distinct, counts.sum())] or far_values(name, distinct, counts)
    return Feature(name), parsed.values, [*doubts, *numeric_remarks(cells, column, parsed, distinct)]


def _as_text(cells: Cells, column: int, missing: Sequence[str], categorical: bool, parsed: Parsed | None) -> Verdict:
    text = cells.columns[column].text()
    if not categorical and len(spellings := text.unique()) > _SURELY_MANY:
        texts = sorted(filter(None, spellings.to_pylist()))
        return date_flaw(texts) or text_flaw(cells, column, texts, int(matches(text, ".").sum()))
    feature, values, merged = as_categories(cells, column, missing)
    levels, present = feature.levels or (), int((~np.isnan(values)).sum())
    if categorical and len(levels) > MAX_LEVELS:
        raise InputError(
            f'{cells.source}: column "{feature.name}" has {len(levels):,} categories, and the limit is {MAX_LEVELS:,}. '
            "Merge the rare ones, or ignore the column."
        )
    flaw = emptiness(len(levels), present, len(values))
    if not categorical:
        has_titres = parsed is not None and 2 * len(_tally(parsed.values)[0]) >= len(levels)  # 1:40 is no time
        flaw = ("" if has_titres else date_flaw(levels)) or flaw or text_flaw(cells, column, levels, present)
    respelled = [spelling for spelling, level in merged.items() if tidy(spelling) != tidy(level)]
    found = [f"{excerpt(spelling)} is read as {excerpt(merged[spelling])}." for spelling in respelled[:1]]
    if flaw:
        return " ".join([flaw, *(found if len(levels) == 1 else ())])
    return feature, values, [*found, *(() if parsed is None else text_remarks(cells, column, parsed, levels))]


def as_categories(cells: Cells, column: int, missing: Sequence[str]) -> tuple[Feature, Values, dict[str, str]]:
    """The feature, its codes, and the level of each spelling."""
    codes, spellings, merged = cells.levels(column, missing)
    levels = {level: code for code, level in enumerate(in_order(set(merged.values())))}
    values = np.array([levels[merged[each]] if each in merged else np.nan for each in spellings], np.float64)
    return Feature(cells.names[column], tuple(levels)), values[codes], merged


def encode(cells: Cells, column: int, levels: Sequence[str], missing: Sequence[str]) -> Values:
    """Each row's index among known levels: -1 for another value, and NaN for none."""
    codes, counts = cells.spellings(column)
    absent = missing_words({*map(fold, [*counts, *levels])}, cells.unknown(column, missing))
    known = [
        np.nan if code < 0 and fold(spelling) in absent else code
        for spelling, code in zip(counts, level_codes(counts, levels), strict=True)
    ]
    return np.array(known, dtype=np.float64)[codes]


def lenient_numbers(cells: Cells, column: int, missing: Sequence[str], notes: list[str]) -> Values:
    """A column of new cases that is numeric in training: stray words are missing here too, but text is an error."""
    parsed = cells.parse(column, missing)
    if parsed.doubt or not (cells.columns[column].forced or 2 * parsed.words.sum() < len(cells) or _is_numeric(parsed)):
        return cells.numbers(column, missing)
    remarks = number_remarks(cells, column, parsed)
    notes += [f'Column "{cells.names[column]}": {remark}' for remark in remarks]
    return parsed.values


def number_remarks(cells: Cells, column: int, parsed: Parsed) -> list[str]:
    """For a column that is known to hold amounts. In new cases, what training has seen is not far."""
    distinct, counts = _tally(parsed.values)
    low, high = cells.usual.get(column, (np.nan, np.nan))
    is_usual = (np.abs(distinct - (low + high) / 2) <= 0.75 * (high - low)).all()
    far = () if is_usual else far_values(cells.names[column], distinct, counts)
    return [*far, *numeric_remarks(cells, column, parsed, distinct)]


def _tally(values: Values) -> tuple[Values, np.ndarray]:
    return np.unique(values[~np.isnan(values)], return_counts=True)


def _is_numeric(parsed: Parsed) -> bool:
    """Nearly all numbers, or too many different numbers to be codes such as stages 1, 2, 3a and 3b."""
    marked, words = parsed.bounded | parsed.flagged, int(parsed.words.sum())
    if not (others := words + int(marked.sum())):
        return True
    numbers = parsed.values[~np.isnan(parsed.values) & ~marked]
    if others <= len(numbers) / 20 or (others == 1 and len(numbers) > 3):
        return True
    if len(distinct := np.unique(numbers)) > FEW_NUMBERS:
        return len(numbers) >= words / 10
    if not marked.any() or len(distinct) < 2 or words > max(1, (len(numbers) + others) / 20):
        return False
    # Few numbers are measurements if the rest are limits at their ends, or flags. Not so the codes 0, 1, 2 and >2.
    limits = parsed.values[parsed.bounded]
    are_codes = np.isin(distinct, range(FEW_NUMBERS)).all() and not (limits <= distinct[0]).any()
    return not are_codes and not ((limits > distinct[0]) & (limits < distinct[-1])).any()
