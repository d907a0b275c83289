"""The one writer of CSV. A spreadsheet finds no formula in what it writes."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy._utils.text import spreadsheet_cell

if TYPE_CHECKING:
    import pandas as pd

_MAY_BE_UNSAFE = r"[-=+@\r]"


def as_csv(frame: "pd.DataFrame", path: Path | None = None) -> str:
    """Without the index. With a `path` the text goes there instead, a piece at a time."""
    shown = frame.rename(columns=_safe_cell)
    for position, dtype in enumerate(frame.dtypes):
        column = shown.iloc[:, position]
        is_plain_text = dtype == "str" and not column.str.contains(_MAY_BE_UNSAFE).any()  # such as a million ids
        if dtype.kind not in "biuf" and not is_plain_text:
            shown.isetitem(position, _object_array([_safe_cell(cell) for cell in column.tolist()]))
    return shown.to_csv(path, index=False, lineterminator="\n") or ""


def _object_array(cells: list[Any]) -> Any:
    """Left to itself, pandas would turn whole numbers beside floats into floats."""
    import pandas as pd

    return pd.array(cells, dtype=object)


def _safe_cell(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # Before Python 3.13 a lone carriage return is not quoted, and so starts a row.
    return spreadsheet_cell(re.sub(r"\r\n?", "\n", cell))
