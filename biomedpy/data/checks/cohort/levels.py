"""A category whose levels are spelled otherwise than in training, such as F and M for female and male."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from biomedpy._utils.notes import Note, Remedy
from biomedpy.data.checks.cohort.chance import (
    FEWEST_ROWS,
    SELDOM,
    chance_of_so_few,
    chance_of_so_many,
    for_any_case_mix,
)
from biomedpy.data.checks.cohort.seen import Column
from biomedpy.data.findings import column_refusal
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order

_MOSTLY = 0.8  # of the rows, from which few are known
_COMMON = 0.05  # the share of a level that can be missed
_MOST_PAIRED = 50  # spellings, and levels
_MOST_LISTED = 6
_ALIKE = 0.75

# Words with which "non-smoker" is like "never", and unlike "smoker".
_QUALIFIERS = (
    re.compile(r"\b(no|non|not|never|none|without|neg|negative|absent|false)\b|^(non|un(?!k))|^n$|^0$"),
    re.compile(r"\b(ex|former|formerly|past|previous|previously|quit)\b"),
)
_YES = re.compile(r"y|yes|true|pos|positive|present|1")
_NUMERALS = ("i", "ii", "iii", "iv", "v")
_ROMAN = re.compile(rf"\b({'|'.join(_NUMERALS)})(?=[abc]?\b)")


def respelled_levels(column: Column, levels: Sequence[str], unknown: Mapping[str, int]) -> Note | None:
    """`unknown` has the rows of each spelling that is no level, whose code among the column's values is -1."""
    profile = column.profile
    rows = column.tally.rows
    unknown_rows = sum(unknown.values())
    if rows < FEWEST_ROWS or not unknown_rows:
        return None
    if chance_of_so_many(unknown_rows, rows, for_any_case_mix(profile.rare), profile.patients) > column.significance:
        return None

    spellings = sorted(unknown, key=lambda spelling: -unknown[spelling])[:_MOST_PAIRED]
    share_of = {levels[int(code)]: share for code, share in zip(profile.codes, profile.shares, strict=True)}
    common = sorted(share_of, key=lambda level: -share_of[level])[:_MOST_PAIRED]
    count_of = {levels[int(code)]: int(count) for code, count in zip(*column.tally, strict=True) if code >= 0}
    expected = {level: share_of[level] * (1 - profile.rare) for level in common}
    lost = [level for level in common if count_of.get(level, 0) <= expected[level] * rows / 10]
    alike = _alike_levels(spellings, common, lost)

    has_few_known = unknown_rows >= _MOSTLY * rows
    is_replaced = any(
        expected[level] >= _COMMON
        and unknown[spellings[0]] >= min(expected[level] / 3, _COMMON) * rows
        and chance_of_so_few(count_of.get(level, 0), rows, expected[level], profile.patients) < SELDOM
        for level in lost
    )
    is_partly_respelled = any(unknown[spelling] >= max(FEWEST_ROWS, rows / 10) for spelling in alike)
    if not (has_few_known or is_replaced or is_partly_respelled):
        return None

    remedies = []
    recode, is_guess = _recoding(spellings, alike, lost, list(count_of))
    if 2 * sum(unknown[spelling] for spelling in recode) >= unknown_rows:
        reading = "If they pair up so, which is only a guess" if is_guess else "If they are the same levels"
        remedies.append(Remedy(reading, {"recode": {column.name: recode}}))
    else:
        remedies.append(Remedy("If they are the same levels, give each its spelling of training with `recode`."))
    remedies.append(Remedy("If they are other levels", {"trust": [column.name]}))
    finding = f"{unknown_rows:,} of its {rows:,} values are levels that training never saw."
    evidence = f"They are {_listed(spellings)}, and training had {_listed(common or levels)}."
    return column_refusal("respelled-levels", column.name, finding, remedies, evidence)


def _alike_levels(spellings: list[str], levels: list[str], lost: list[str]) -> dict[str, str]:
    """For each spelling, the one level that it resembles most. Of two that it resembles, a lost one is meant."""
    alike = {}
    for spelling in spellings:
        likeness = {level: _likeness(fold(spelling), fold(level)) for level in levels}
        candidates = [level for level in levels if likeness[level] >= _ALIKE]
        candidates = [level for level in candidates if level in lost] or [
            level for level in candidates if likeness[level] == 1
        ]
        best = [level for level in candidates if likeness[level] == max(map(likeness.__getitem__, candidates))]
        if len(best) == 1:
            alike[spelling] = best[0]
    return alike


def _likeness(one: str, other: str) -> float:
    """Of folded texts: 1 if one abbreviates the other or both say the same, else the share of letters in common."""
    one_qualifiers, other_qualifiers = ([bool(each.search(text)) for each in _QUALIFIERS] for text in (one, other))
    if one_qualifiers != other_qualifiers:
        return 0
    if any(one_qualifiers) or (_YES.fullmatch(one) and _YES.fullmatch(other)):
        return 1
    one, other = (_ROMAN.sub(lambda found: str(_NUMERALS.index(found[0]) + 1), text) for text in (one, other))
    if re.findall(r"\d+|\b[ivx]+\b", one) != re.findall(r"\d+|\b[ivx]+\b", other):  # other stages or wards
        return 0
    shorter, longer = sorted((re.sub(r"\W|_", "", text) for text in (one, other)), key=len)
    if shorter and longer.startswith(shorter):
        return 1
    return min(SequenceMatcher(None, one, other).ratio(), 0.99)


def _recoding(
    spellings: list[str], alike: dict[str, str], lost: list[str], kept: list[str]
) -> tuple[dict[str, str], bool]:
    """And whether it is a guess. Spellings and levels come with the commonest first."""
    spare_levels = [level for level in lost if level not in alike.values()]
    spare_spellings = [spelling for spelling in spellings if spelling not in alike]
    kept = [level for level in kept if level not in lost]
    if len(spellings) == len(lost) and all(fold(text).isdecimal() for text in [*spellings, *lost, *kept]):
        # Shifted codes move the levels that are still known too.
        pairs = zip(in_order([*spellings, *kept]), in_order([*lost, *kept]), strict=True)
        return {spelling: level for spelling, level in pairs if spelling != level}, False
    by_frequency = dict(zip(spare_spellings, spare_levels, strict=False))
    is_guess = bool(by_frequency) and max(len(spare_spellings), len(spare_levels)) > 1
    return alike | by_frequency, is_guess


def _listed(texts: Sequence[str]) -> str:
    listed = ", ".join(excerpt(text) for text in texts[:_MOST_LISTED])
    return f"{listed} and more" if len(texts) > _MOST_LISTED else listed
