"""What is predicted, the predictions of it, and the metrics that judge them."""

from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import Classes

OUTCOMES: dict[str, type[Outcome]] = {
    "classes": Classes,
}


def options_of(kind: type[Outcome]) -> list[str]:
    return [*kind.column_options, *kind.setting_options]


def outcome_options() -> list[str]:
    """The options of a table that belong to some kind of outcome."""
    return list(dict.fromkeys(name for kind in OUTCOMES.values() for name in options_of(kind)))
