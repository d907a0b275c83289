"""What is predicted, the predictions of it, and the metrics that judge them."""

from biomedpy.outcomes.base import Outcome
from biomedpy.outcomes.classes import Classes

OUTCOMES: dict[str, type[Outcome]] = {
    "classes": Classes,
}


def options_of(kind: type[Outcome]) -> list[str]:
    return [*kind.column_options, *kind.setting_options]
