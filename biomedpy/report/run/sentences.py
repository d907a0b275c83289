"""What several chapters say alike of a difference between two methods."""

import pandas as pd

from biomedpy._utils.notes import Note
from biomedpy.report.numbers import interval_text, p_statement

MAX_SENTENCES = 6  # of one kind
LEVEL = 0.0005  # a smaller difference rounds to 0.000
ONE_SPLIT = Note(
    "one-split",
    "Each comparison rests on a single split, which cannot tell a real difference from luck: "
    "set split.repeats or split.folds for a test.",
)


def limits_of_lead(comparison: pd.Series) -> tuple[float, float]:
    """The interval of a row of `tuned` or `paired`, from the side of whichever method leads."""
    if comparison["difference"] >= 0:
        return comparison["ci_low"], comparison["ci_high"]
    return -comparison["ci_high"], -comparison["ci_low"]


def evidence(comparison: pd.Series) -> str:
    """Such as `95% interval 0.004 to 0.031, p = 0.012`, from the leader's side."""
    test = p_statement(comparison["p_value"])
    if comparison["p_value"] != comparison["p_unadjusted"]:
        test = f"Holm-adjusted {test}"
    return f"95% interval {interval_text(limits_of_lead(comparison), 'z.3f')}, {test}"


def count_or_none(count: int) -> str:
    return str(count) if count else "none"
