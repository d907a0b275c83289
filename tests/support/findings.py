"""Short ways to ask what was found in a table."""

import pytest

from biomedpy.data.verdict import Refusal


def refused(function, *arguments, **options):
    """The findings for which a call is refused, as a set of (code, column)."""
    with pytest.raises(Refusal) as caught:
        function(*arguments, **options)
    return {(note.code, note.column) for note in caught.value.notes}


def announced(caplog):
    """The notes that were said on the terminal."""
    return [record.note for record in caplog.records if hasattr(record, "note")]
