"""How a setting is declared. One declaration feeds validation, the grid, the results table and the help."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field


@dataclass(frozen=True)
class Setting:
    default: Any  # None stands for "not used" or "automatic"
    kind: Any  # a type that pydantic can check
    help: str
    optional: bool = False  # a file may say `none`, as it always may where the default is None


def whole(low: int, high: int) -> Any:
    return Annotated[int, Field(ge=low, le=high)]


def real(**bounds: Any) -> Any:
    return Annotated[float, Field(allow_inf_nan=False, **bounds)]


POSITIVE, NOT_NEGATIVE, FRACTION = real(gt=0, le=1e9), real(ge=0, le=1e9), real(gt=0, lt=1)
