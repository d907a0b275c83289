"""What a column's name says of it."""

import re
from collections.abc import Sequence

_PERSON = "(patient|pat|pt|subject|subj|participant|person|individual|animal|mouse|rat|donor)"
_SAMPLE = "(record|case|sample|specimen)"
_NUMBER = "(id|no|nr|num|number|code)"

IDENTIFIER = re.compile(
    rf"(.* )?(id|mrn|uuid|identifier)|id .*|accession.*|index|u?subjid|{_PERSON} ?name"
    rf"|(patient|pat|pt|subject|participant|record|case|sample|study|row|serial) ?{_NUMBER}?"
)
DATE = re.compile(r"(.* )?(date|dob|datetime|timestamp)( .*)?")
COUNTER = re.compile(r"row ?(names?|id|index|idx|num)|idx|obs|observation|seq|line|no|nr|s no|sl no|sr no|level 0")
FREQUENCY = re.compile(r"n|counts?|freq|frequency|(n |number of )?(cases|patients|subjects)")
TEST = re.compile(r"(lab )?(test|variable|analyte|parameter|measure|measurement|marker|item|name)( name)?|param")
RESULT = re.compile(r"(lab |test |result )?(value|result)|valuenum|aval")

# Whose row it is, as against a hospital's or a drug's ID, and how many different values bear each name out.
_PATIENT = (
    (re.compile(rf"(.* )?{_PERSON} ?({_NUMBER}|identifier|name)|id|mrn|u?subjid"), 3),
    (re.compile(rf"(?!pa?t$){_PERSON}|(.* )?{_SAMPLE} ?id"), 5),
    (re.compile(rf"pat|pid|{_SAMPLE} ?(no|nr|num|number)|id {_PERSON}"), 11),
)


def is_named(pattern: re.Pattern[str], name: str) -> bool:
    """Matches patientID, patient_id and "Patient ID" alike."""
    return bool(pattern.fullmatch(_words(name)))


def names_patients(name: str, values: Sequence[object]) -> bool:
    """`values` are its different ones, or the first 11. A few words may be kinds of patient or of donor."""
    words = _words(name)
    if not any(len(values) >= fewest and pattern.fullmatch(words) for pattern, fewest in _PATIENT):
        return False
    return all(re.search(r"\d", str(each)) for each in values[:11]) or (len(values) > 10 and is_named(IDENTIFIER, name))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().casefold()
