"""A DataFrame, whose dtypes already say which columns are numbers and which are categories."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from biomedpy.data.formats.limits import check_size
from biomedpy.data.formats.raw_cells import Column, Typed, trimmed
from biomedpy.errors import InputError


def frame_columns(source: str, frame: pd.DataFrame, index_first: bool = False) -> Typed:
    """A named index follows the columns, so that it can be the group. To be transposed, an index of names leads."""
    check_size(source, *frame.shape)
    if frame.empty:
        raise InputError(f"{source}: the table is empty. It needs a row per patient.")
    if index_first and frame.index.dtype.kind == "O":
        frame = frame.reset_index(allow_duplicates=True)
    series = [values for _, values in frame.items()]
    series += [
        pd.Series(frame.index.get_level_values(level), name=name)
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return Typed(source, len(frame), [series_column(values) for values in series], [])


def series_column(values: pd.Series) -> Column:
    @cache
    def text() -> pa.Array:
        cells = zip(_listed(values), values.isna().tolist(), strict=True)
        return trimmed(["" if absent else spell(cell) for cell, absent in cells])

    heading = str(values.name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column(heading, text, kind="categorical")
    if values.dtype.kind in "iuf":
        precision = getattr(values.dtype, "numpy_dtype", values.dtype).type if values.dtype.kind == "f" else np.float64
        return Column(heading, text, values.to_numpy(np.float64, na_value=np.nan), "numeric", precision=precision)
    return Column(heading, text, np.array([cell if isinstance(cell, float) else np.nan for cell in _listed(values)]))


def _listed(values: pd.Series) -> list[Any]:
    try:
        cells = values.tolist()
        if values.dtype.kind == "M":
            str(values.max()), str(values.min())
    except (OverflowError, NotImplementedError, ValueError):  # Python's dates end in 9999, and numpy's do not
        return np.datetime_as_string(pa.array(values).to_numpy(zero_copy_only=False)).tolist()
    return cells


def spell(cell: Any) -> str:
    """As a CSV file of the same table would."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return repr(float(cell)).removesuffix(".0") if isinstance(cell, float) else str(cell)
