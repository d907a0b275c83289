"""A workbook's cell that is merged downwards. The child process that finds them imports this, and so little else."""

from typing import NamedTuple


class Merge(NamedTuple):
    first_line: int  # which alone holds the value
    last_line: int
    column: int  # from 0
