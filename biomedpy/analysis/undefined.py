"""What stands in place of a figure that the data cannot give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Undefined:
    reason: str  # a clause that can follow "because"
