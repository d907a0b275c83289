"""A table's outcome: its label, and the further columns and settings that make it more than a class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats
from biomedpy._utils.settings import Setting
from biomedpy.data.cells.cells import Cells
from biomedpy.data.options import TableOptions
from biomedpy.errors import InputError
from biomedpy.outcomes import OUTCOMES, options_of
from biomedpy.outcomes.base import Outcome


def outcome_kind(given: Mapping[str, str]) -> type[Outcome]:
    """The simplest kind that takes all these options."""
    kinds = [kind for kind in OUTCOMES.values() if given.keys() <= set(options_of(kind))]
    listed = " and ".join(f"`{name}`" for name in given)
    if not kinds:
        raise InputError(f"{listed} do not go together. Keep those of one kind of outcome.")
    kind = min(kinds, key=lambda each: len(options_of(each)))
    for name in options_of(kind):
        if name not in given:
            raise InputError(f"With {listed}, give `{name}` too.")
    return kind


def outcome_columns(cells: Cells, options: TableOptions) -> dict[str, int]:
    """By option, the columns that the outcome takes beside the label. They are never inputs."""
    kind = outcome_kind(options.outcome)
    return {name: cells.find(options.outcome[name], name) for name in kind.column_options}


def read_outcome(cells: Cells, options: TableOptions, labels: NDArray[np.int32], classes: tuple[str, ...]) -> Outcome:
    kind = outcome_kind(options.outcome)
    fields: dict[str, Any] = {}
    for name, column in outcome_columns(cells, options).items():
        fields[name] = _complete_numbers(cells, column, name, options)
    for name, setting in kind.setting_options.items():
        fields[name] = _checked(name, options.outcome[name], setting)
    return kind(labels, classes, **fields)


def _complete_numbers(cells: Cells, column: int, option: str, options: TableOptions) -> Floats:
    numbers = cells.numbers(column, options.missing)
    missing_rows = np.flatnonzero(np.isnan(numbers))
    if len(missing_rows):
        place = cells.place(int(missing_rows[0]), column)
        raise InputError(f"{place}: `{option}` needs a number in every row. Fill it in, or remove the row.")
    return numbers


def _checked(option: str, text: str, setting: Setting) -> Any:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(setting.kind).validate_python(text)
    except ValidationError as error:
        raise InputError(f"`{option}` cannot be {text}. {error.errors()[0]['msg']}.") from None
