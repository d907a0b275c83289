"""Who the patients are, by outcome: a paper's first table. Nothing in it describes fewer than five rows alone.

Each list of counts or statistics has an entry for all rows, and then one for each outcome.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.kinds import read_if_sound
from biomedpy.data.table import Feature

FEWEST_ROWS = 5
RARE_LEVELS = "(rarer values)"

_FEW_NUMBERS = 5  # whole numbers that take no more values are counted, like categories
_MOST_LISTED = 20


class Distribution(NamedTuple):
    mean: float
    sd: float
    median: float
    q1: float
    q3: float


class Level(NamedTuple):
    name: str
    counts: list[int]
    percents: list[float]  # of the rows that have a value


@dataclass(frozen=True)
class Characteristic:
    column: str
    distributions: list[Distribution]  # of a measurement, and else empty. NaN where it is withheld
    levels: list[Level]  # of a category, and else empty
    missing: list[int]


@dataclass(frozen=True)
class Characteristics:
    outcomes: list[str]  # empty where one is too rare to describe
    rows: list[int]
    described: list[Characteristic]
    notes: list[Note]

    def as_frame(self) -> pd.DataFrame:
        """A row for each statistic of each characteristic."""
        table = [["", "", "rows", *self.rows]]
        for characteristic in self.described:
            for level, statistic, values in _statistics(characteristic):
                table.append([characteristic.column, level, statistic, *values])
        frame = pd.DataFrame(table, columns=["characteristic", "level", "statistic", "all", *self.outcomes])
        frame.attrs["notes"] = self.notes
        return frame


def _statistics(characteristic: Characteristic) -> Iterator[tuple[str, str, Sequence[float]]]:
    if characteristic.distributions:
        for statistic in Distribution._fields:
            yield "", statistic, [getattr(each, statistic) for each in characteristic.distributions]
    for level in characteristic.levels:
        yield level.name, "count", level.counts
        yield level.name, "percent", level.percents
    yield "", "missing", characteristic.missing


def describe_patients(
    cells: Cells, columns: Sequence[int], categorical: Collection[int], outcomes: Mapping[str, NDArray[np.bool_]]
) -> Characteristics:
    """`outcomes` marks the rows of each."""
    notes = []
    if any(0 < rows.sum() < FEWEST_ROWS for rows in outcomes.values()):
        text = f"An outcome has under {FEWEST_ROWS} rows, and a table by outcome would describe single patients."
        notes.append(Note("not-by-outcome", text, Severity.ACTION))
        outcomes = {}
    if len(cells) < FEWEST_ROWS:
        columns = []
    row_sets = [np.ones(len(cells), bool), *outcomes.values()]

    described = []
    left_out = []
    for column in columns:
        read = read_if_sound(cells, column, cells.missing, categorical=column in categorical)
        if read is None:
            left_out.append(cells.names[column])
        else:
            described.append(_describe(cells.names[column], read.feature, [read.values[rows] for rows in row_sets]))
    if left_out:
        notes.append(_left_out_note(left_out))
    return Characteristics(list(outcomes), [int(rows.sum()) for rows in row_sets], described, notes)


def _left_out_note(columns: Sequence[str]) -> Note:
    listed = ", ".join(f'"{name}"' for name in columns[:_MOST_LISTED])
    if len(columns) > _MOST_LISTED:
        listed += " and more"
    text = f"Left out as identifiers, dates or free text, or as constant or unreadable: {listed}."
    return Note("not-described", text, Severity.ACTION)


def _describe(column: str, feature: Feature, samples: Sequence[Floats]) -> Characteristic:
    missing = [int(np.isnan(values).sum()) for values in samples]
    present = [values[~np.isnan(values)] for values in samples]
    if _is_measurement(feature, present[0]):
        return Characteristic(column, _distributions(present), [], missing)
    return Characteristic(column, [], _levels(feature, present), missing)


def _is_measurement(feature: Feature, values: Floats) -> bool:
    if feature.levels is not None:
        return False
    has_fractions = bool((values % 1).any())
    return has_fractions or len(np.unique(values)) > _FEW_NUMBERS


def _distributions(samples: Sequence[Floats]) -> list[Distribution]:
    withheld = Distribution(np.nan, np.nan, np.nan, np.nan, np.nan)
    distributions = [_distribution(values) if len(values) >= FEWEST_ROWS else withheld for values in samples]
    if any(0 < len(values) < FEWEST_ROWS for values in samples):
        # That outcome's statistics would follow from the other outcomes' and those of all rows.
        distributions[1:] = [withheld] * (len(samples) - 1)
    return distributions


def _distribution(values: Floats) -> Distribution:
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    return Distribution(values.mean(), values.std(ddof=1), median, q1, q3)


def _levels(feature: Feature, samples: Sequence[Floats]) -> list[Level]:
    codes, counts = np.unique(samples[0], return_counts=True)
    codes_by_name = {}
    for code in codes[counts >= FEWEST_ROWS]:
        name = f"{code:.0f}" if feature.levels is None else feature.levels[int(code)]
        codes_by_name[name] = [code]
    rare_codes = codes[counts < FEWEST_ROWS]
    if len(rare_codes):  # a rare value may be a name, or a remark
        codes_by_name[RARE_LEVELS] = list(rare_codes)
    return [_level(name, level_codes, samples) for name, level_codes in codes_by_name.items()]


def _level(name: str, codes: Sequence[float], samples: Sequence[Floats]) -> Level:
    counts = []
    percents = []
    for values in samples:
        count = int(np.isin(values, codes).sum())
        counts.append(count)
        percents.append(100 * count / len(values) if len(values) else np.nan)
    return Level(name, counts, percents)
