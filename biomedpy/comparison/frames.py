"""Groups a table's rows by their settings. Unlike pandas, it keeps missing values and the order of appearance."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Item = TypeVar("Item", bound=Hashable)


def distinct(items: Iterable[Item]) -> list[Item]:
    """In order of first appearance."""
    return list(dict.fromkeys(items))


def cell_numbers(frame: pd.DataFrame, keys: Sequence[str]) -> NDArray[np.int64]:
    """(row,) from 0. A cell, as in a factorial design, is the rows that agree on `keys`."""
    if not keys:
        return np.zeros(len(frame), np.int64)
    return frame.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()


def count_cells(frame: pd.DataFrame, keys: Sequence[str]) -> int:
    return len(np.unique(cell_numbers(frame, keys)))


def first_positions(values: NDArray[np.integer]) -> NDArray[np.intp]:
    """Where each distinct value first occurs, from the lowest value up."""
    return np.unique(values, return_index=True)[1]


def summarise(frame: pd.DataFrame, keys: Sequence[str], **summaries: tuple[str, str]) -> pd.DataFrame:
    """A row for each cell. A summary is a column and a method of pandas's groups, such as ("test_auc", "mean")."""
    cells = cell_numbers(frame, keys)
    first_rows = first_positions(cells)
    columns = {key: frame[key].array.take(first_rows) for key in keys}
    groups = frame.groupby(cells)
    for name, (column, method) in summaries.items():
        columns[name] = groups[column].agg(method).array
    return pd.DataFrame(columns)
