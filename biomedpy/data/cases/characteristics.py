"""Who the patients are, by outcome: a paper's first table. Nothing in it describes fewer than five rows alone."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.kinds import understand
from biomedpy.data.table import Feature
from biomedpy.errors import InputError

FEWEST = 5
RARE = "(rarer values)"
_FEW_NUMBERS = 5  # whole numbers that take no more values are counted, like categories

Row = tuple[str, str, list[Any]]  # a level, a statistic, and its value for each set of rows


def characteristics(
    cells: Cells, columns: Sequence[int], categorical: Collection[int | None], missing: Sequence[str],
    outcomes: dict[str, NDArray[np.bool_]],
) -> pd.DataFrame:  # fmt: skip
    """A row for each statistic of each of `columns`, and a column for all rows and for each of `outcomes`."""
    sets, notes = {"all": np.ones(len(cells), bool)}, []
    if any(0 < rows.sum() < FEWEST for rows in outcomes.values()):
        notes.append(f"An outcome has under {FEWEST} rows, and a table by outcome would describe single patients.")
    else:
        sets |= outcomes
    table = [["", "", "rows", *(int(rows.sum()) for rows in sets.values())]]
    left_out = []
    for column in columns if len(cells) >= FEWEST else ():
        if (found := _understood(cells, column, missing, column in categorical)) is None:
            left_out.append(f'"{cells.names[column]}"')
            continue
        rows = _rows(found[0], [found[1][inside] for inside in sets.values()])
        table += [[cells.names[column], level, statistic, *values] for level, statistic, values in rows]
    if left_out:
        listed = ", ".join(left_out[:20]) + " and more" * (len(left_out) > 20)
        notes.append(f"Left out as identifiers, dates or free text, or as constant or unreadable: {listed}.")
    frame = pd.DataFrame(table, columns=["characteristic", "level", "statistic", *sets])
    frame.attrs["notes"] = notes
    return frame


def _understood(cells: Cells, column: int, missing: Sequence[str], forced: bool) -> tuple[Feature, Floats] | None:
    try:
        return understand(cells, column, missing, forced, [], [])
    except InputError:  # no figure depends on this column
        return None


def _rows(feature: Feature, sets: list[Floats]) -> Iterator[Row]:
    present = [values[~np.isnan(values)] for values in sets]
    distinct, counts = np.unique(present[0], return_counts=True)
    if feature.levels is None and (len(distinct) > _FEW_NUMBERS or (distinct % 1).any()):
        # One outcome's figures would follow from the others'.
        shown = [len(present[0]) >= FEWEST] + [not any(0 < len(each) < FEWEST for each in present)] * (len(sets) - 1)
        figures = [
            [each.mean(), each.std(ddof=1), *np.quantile(each, [0.5, 0.25, 0.75])]
            if may and len(each)
            else [np.nan] * 5
            for each, may in zip(present, shown, strict=True)
        ]
        for statistic, *values in zip(("mean", "sd", "median", "q1", "q3"), *figures, strict=True):
            yield "", statistic, values
    else:
        names = [f"{code:.0f}" if feature.levels is None else feature.levels[int(code)] for code in distinct]
        levels = {name: [code] for name, code, count in zip(names, distinct, counts, strict=True) if count >= FEWEST}
        if len(levels) < len(distinct):  # a rare value may be a name, or a remark
            levels[RARE] = list(distinct[counts < FEWEST])
        for level, codes in levels.items():
            found = [int(np.isin(each, codes).sum()) for each in present]
            yield level, "count", found
            yield (
                level,
                "percent",
                [100 * n / len(each) if len(each) else np.nan for n, each in zip(found, present, strict=True)],
            )
    yield "", "missing", [len(values) - len(each) for values, each in zip(sets, present, strict=True)]
