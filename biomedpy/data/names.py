"""What a column's name says of it."""

import re
from collections.abc import Sequence

_PERSON = "(patient|pat|pt|subject|subj|participant|person|individual|animal|mouse|rat|donor)"
_WHO = f"({_PERSON}|record|case|sample|specimen)"
_NUMBER = "(id|no|nr|num|number|code)"

IDENTIFIER = re.compile(
    rf"(.* )?(id|mrn|uuid|identifier)|id .*|{_WHO} ?{_NUMBER}|(u?subjid|pid)|accession.*|index"
    rf"|(patient|pat|pt|subject|participant|record|case|sample|study|row|serial) ?{_NUMBER}?"
)
# Whose row it is, as against a hospital's or a drug's ID.
PATIENT = re.compile(rf"(.* )?{_WHO} ?{_NUMBER}|{_WHO} ?(identifier|name)|(?!pt$){_PERSON}|id|mrn|u?subjid|pid")
DATE = re.compile(r"(.* )?(date|dob|datetime|timestamp)( .*)?")
COUNTER = re.compile(r"row ?(names?|id|index|idx|num)|idx|obs|observation|seq|line|no|nr|s no|sl no|sr no|level 0")


def is_named(pattern: re.Pattern[str], name: str) -> bool:
    """Matches patientID, patient_id and "Patient ID" alike."""
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()
    return bool(pattern.fullmatch(words))


def names_patients(name: str, values: Sequence[object]) -> bool:
    """Even with few values. Two may be yes and no, and a few words may be kinds of patient or of donor."""
    are_codes = len(values) > 2 and all(re.search(r"\d", str(value)) for value in values[:11])
    return is_named(PATIENT, name) and (are_codes or len(values) > 10)
