"""Settings and configurations, written for readers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd


def spell(value: Any) -> str:
    """A setting's value as an exploration file would give it; empty when it is missing."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def describe(row: Mapping[Any, Any] | pd.Series, columns: Sequence[str]) -> str:
    """Such as `haber, test_fraction=0.3`."""
    parts = []
    for column in columns:
        value = spell(row[column])
        if not value:
            continue
        if column in ("dataset", "engine"):
            parts.append(value)
        else:
            parts.append(f"{column.removeprefix('param_')}={value}")
    return ", ".join(parts)


def as_numbers(values: pd.Series) -> pd.Series:
    """NaN for a value that is no number. A single hidden layer counts as its neurons."""
    return pd.to_numeric(values.map(spell), errors="coerce").astype(float)
