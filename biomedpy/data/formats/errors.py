"""The refusals of a file that a caller can mend by itself."""

from biomedpy.errors import InputError


class SheetNeededError(InputError):
    """Several sheets of a workbook, or members of a SAS transport file, could be the table, and `sheet` names none."""
