"""The forms that notes on a table take. Whatever quotes a cell belongs in `evidence`."""

from collections.abc import Sequence

from biomedpy._utils.notes import Note, Remedy, Severity


def column_remark(code: str, name: str, finding: str, evidence: str = "") -> Note:
    """How a column's cells were read, or a doubt on weak evidence."""
    return Note(code, f'Column "{name}": {finding}', Severity.REMARK, name, evidence)


def dropped_column(code: str, name: str, reason: str, evidence: str = "") -> Note:
    return Note(code, f'Dropped column "{name}": {reason}', Severity.ACTION, name, evidence)


def column_action(code: str, name: str, action: str, evidence: str = "") -> Note:
    """What was done to a column that is kept."""
    return Note(code, f'Column "{name}": {action}', Severity.ACTION, name, evidence)


def column_refusal(code: str, name: str, finding: str, remedies: Sequence[Remedy], evidence: str = "") -> Note:
    """A column has two readings. `remedies` has one for each, the likeliest first."""
    return Note(code, f'Column "{name}": {finding}', Severity.REFUSAL, name, evidence, remedies)
