"""A DataFrame, whose dtypes already say which columns are numbers and which are categories."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from biomedpy.data.formats.grid import Column, check_size, trimmed
from biomedpy.errors import InputError


def frame_columns(source: str, frame: pd.DataFrame) -> list[Column]:
    """A named index follows the columns, so that it can be the group."""
    check_size(source, *frame.shape)
    if frame.empty:
        raise InputError(f"{source}: the table is empty. It needs a row per patient.")
    series = [values for _, values in frame.items()]
    series += [
        pd.Series(frame.index.get_level_values(level), name=name)
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [_column(values) for values in series]


def _column(values: pd.Series) -> Column:
    @cache
    def text() -> pa.Array:
        cells = zip(values.tolist(), values.isna().tolist(), strict=True)
        return trimmed(["" if absent else spell(cell) for cell, absent in cells])

    heading = str(values.name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column(heading, text, kind="categorical")
    if values.dtype.kind in "iuf":
        precision = getattr(values.dtype, "numpy_dtype", values.dtype).type if values.dtype.kind == "f" else np.float64
        return Column(heading, text, values.to_numpy(np.float64, na_value=np.nan), "numeric", precision=precision)
    return Column(heading, text, np.array([cell if isinstance(cell, float) else np.nan for cell in values.tolist()]))


def spell(cell: Any) -> str:
    """As a CSV file of the same table would."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return repr(float(cell)).removesuffix(".0") if isinstance(cell, float) else str(cell)
