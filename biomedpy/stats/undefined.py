"""What stands in place of a figure that the data cannot give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from biomedpy.roc import Estimate


@dataclass(frozen=True)
class Undefined:
    reason: str  # a clause that can follow "because"


def as_fields(figures: Mapping[str, Estimate | Undefined]) -> dict[str, Any]:
    """`NAME` and `NAME_ci95` for each, as JSON has them: None for what is lacking."""
    fields: dict[str, Any] = {}
    for name, figure in figures.items():
        value, low, high = (figure.value, figure.low, figure.high) if isinstance(figure, Estimate) else (None,) * 3
        fields |= {name: value, f"{name}_ci95": None if low is None else [low, high]}
    return fields


def reasons(figures: Mapping[str, object]) -> dict[str, str]:
    return {name: figure.reason for name, figure in figures.items() if isinstance(figure, Undefined)}
