"""Numbers that are other codes than in training: 1 and 2 for 0 and 1, or 999 for unknown."""

import re
from collections.abc import Iterator

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Remedy
from biomedpy._utils.text import counted
from biomedpy.data.checks.cohort.chance import (
    FEWEST_ROWS,
    SELDOM,
    chance_of_so_few,
    chance_of_so_many,
    for_any_case_mix,
)
from biomedpy.data.checks.cohort.seen import Column, Profile
from biomedpy.data.columns.tally import FEW_NUMBERS, Tally
from biomedpy.data.findings import column_refusal

SHIFTED_CODES = "shifted-codes"

_MOST_MOVED = 0.3  # the share of rows that would have to change their code, to match the shares of training
_CLEARLY_LIKELIER = 5  # a difference of log-likelihoods
_OTHER_PAIRS: dict[tuple[float, ...], tuple[float, float]] = {(0, 1): (1, 2), (1, 2): (0, 1)}

_CODE = re.compile(r"-[1-9]|[789]|-?(9+[5-9]|([1-8])\2{2,}|66|77|88|([789])\3*\.\3+)|-10{2,}")
_SURE_CODE = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?")
_MOST_CODES = 4  # at one end
_FAR_VALUES = 0.02  # the share of ordinary columns of measurements in which a cohort has a far value
_FAR_CODES = 0.002  # and of coded columns
_TRUE_ZEROS = 0.1  # the share of such columns in which zero is a result
_PILE = 5  # rows


def shifted_codes(column: Column) -> Note | None:
    """A code of training is gone, one that it never saw is common, and a recoding mends both."""
    tally, profile = column.tally, column.profile
    if tally.rows < FEWEST_ROWS:
        return _shifted_pair(column)
    if not profile.codes or not 2 <= len(tally.distinct) <= FEW_NUMBERS:
        return None
    is_new = ~np.isin(tally.distinct, profile.codes)
    new_rows = int(tally.counts[is_new].sum())
    if not new_rows or not _lacks_a_code(tally, profile, new_rows):
        return None
    # The lost code is evidence too, so the new one need not be as far beyond chance on its own.
    significance = min(SELDOM, column.significance / SELDOM)
    if chance_of_so_many(new_rows, tally.rows, for_any_case_mix(profile.rare), profile.patients) > significance:
        return None
    recoded = next((each for each in _recodings(tally, profile) if _fits(each, tally, profile)), None)
    if recoded is None:
        return None

    readings = [recoded]
    if len(recoded) == 2:  # 1 and 2 are often yes and no
        is_reversed = _log_likelihood(recoded[::-1], tally, profile) > (
            _log_likelihood(recoded, tally, profile) + _CLEARLY_LIKELIER
        )
        readings = [recoded[::-1], recoded] if is_reversed else [recoded, recoded[::-1]]
    return _shifted_refusal(column, tally.distinct, readings, new_rows)


def _shifted_pair(column: Column) -> Note | None:
    """For a few cases: a 2 where every one of many training patients had 0 or 1, or a 0 where they had 1 or 2."""
    tally, profile = column.tally, column.profile
    other_pair = _OTHER_PAIRS.get(profile.codes)
    if other_pair is None or profile.rare > 0 or profile.patients < 1 / SELDOM:
        return None
    new_rows = int(tally.counts[~np.isin(tally.distinct, profile.codes)].sum())
    if not new_rows or not np.isin(tally.distinct, other_pair).all():
        return None
    meanings = np.array(profile.codes)
    return _shifted_refusal(column, np.array(other_pair), [meanings, meanings[::-1]], new_rows)


def _shifted_refusal(column: Column, codes: Floats, readings: list[Floats], new_rows: int) -> Note:
    profile = column.profile
    remedies = [_recode_remedy(column.name, codes, each) for each in readings]
    remedies.append(Remedy("If the codes mean what they did in training", {"trust": [column.name]}))
    finding = f"its codes are not those of training, which never saw that of {counted(new_rows, 'row')}."
    evidence = f"Here they are {_listed(column.tally.distinct)}, and in training {_listed(np.array(profile.codes))}."
    return column_refusal(SHIFTED_CODES, column.name, finding, remedies, evidence)


def _lacks_a_code(tally: Tally, profile: Profile, new_rows: int) -> bool:
    lost = np.array(profile.shares)[~np.isin(profile.codes, tally.distinct)]
    if not len(lost):
        return False
    is_binary = len(profile.codes) == 2 and profile.rare == 0
    if is_binary and 2 * new_rows >= tally.rows:
        return True
    share = min(1, lost.sum()) * (1 - profile.rare)
    if profile.rare > 0:  # such as a count, whose tail sicker patients lengthen
        share = 1 - for_any_case_mix(1 - share)
    return chance_of_so_few(0, tally.rows, share, profile.patients) < SELDOM


def _recodings(tally: Tally, profile: Profile) -> Iterator[Floats]:
    """What each of the cohort's codes may stand for, in the same order."""
    codes = np.array(profile.codes)
    if len(tally.distinct) == len(codes) and profile.rare == 0:
        yield codes
    if tally.are_whole():
        yield tally.distinct - 1
        yield tally.distinct + 1


def _fits(recoded: Floats, tally: Tally, profile: Profile) -> bool:
    """Sicker patients lose the lowest grade and gain a higher one too, but their grades then have another shape."""
    is_common = np.isin(recoded, profile.codes)
    are_all_known = profile.rare == 0 and (len(profile.codes) == 2 or profile.patients >= 1 / SELDOM)
    if are_all_known and is_common.all() and len(recoded) == len(profile.codes):
        return True
    if not is_common.all():
        rare_rows = int(tally.counts[~is_common].sum())
        if profile.rare == 0 or chance_of_so_many(rare_rows, tally.rows, profile.rare, profile.patients) < SELDOM:
            return False
    shared = np.minimum(tally.counts / tally.rows, _shares_of(recoded, profile)).sum()
    return bool(1 - shared <= _MOST_MOVED)


def _shares_of(codes: Floats, profile: Profile) -> Floats:
    share_of = dict(zip(profile.codes, profile.shares, strict=True))
    return np.array([share_of.get(code, 1 / (profile.patients + 1)) for code in codes])


def _log_likelihood(recoded: Floats, tally: Tally, profile: Profile) -> float:
    return float(tally.counts @ np.log(_shares_of(recoded, profile)))


def _recode_remedy(name: str, codes: Floats, meanings: Floats) -> Remedy:
    pairs = zip(codes, meanings, strict=True)
    recode = {spelled(code): spelled(meaning) for code, meaning in pairs if code != meaning}
    return Remedy(f"If {_listed(codes)} stand for {_listed(meanings)}", {"recode": {name: recode}})


def unknown_codes(column: Column, low: float, high: float) -> tuple[Note, list[float]] | None:
    """Values such as 999 or -1, which stand apart from the cohort's others and from the range of training."""
    tally = column.tally
    if not len(tally.distinct):
        return None
    codes = [
        *_codes_at_top(column, tally, low, high, sign=1),
        *_codes_at_top(column, tally.negated(), -high, -low, sign=-1),
    ]
    codes += _zero_as_code(column, codes)
    if not codes:
        return None
    words = [spelled(code) for code in sorted(codes)]
    rows = int(tally.counts[np.isin(tally.distinct, codes)].sum())
    finding = f"what looks like a code for unknown lies outside the range of training ({counted(rows, 'row')})."
    evidence = f"It holds {' and '.join(words)}, and training had about {low:.3g} to {high:.3g}."
    remedies = [
        Remedy("If that means unknown", {"missing_in": {column.name: words}}),
        Remedy("If it is real", {"trust": [column.name]}),
    ]
    return column_refusal("new-missing-code", column.name, finding, remedies, evidence), codes


def _codes_at_top(column: Column, tally: Tally, low: float, high: float, sign: int) -> list[float]:
    """For a column's low end, its values and its range come negated, and `sign` is -1."""
    found: list[float] = []
    for count in range(1, min(_MOST_CODES, len(tally.distinct)) + 1):
        code = tally.distinct[-count]
        if code <= max(high, 0) or not (_CODE.fullmatch(spelled(sign * code)) or _is_sure(sign * code)):
            break
        # Codes are tried together, as 777 and 999 would hide each other.
        if _stand_apart(column, tally.part(-count, None), tally.part(None, -count), low, high, sign):
            found = (sign * tally.distinct[-count:]).tolist()
    return found


def _is_sure(code: float) -> bool:
    return bool(_SURE_CODE.fullmatch(spelled(code)))


def _stand_apart(column: Column, codes: Tally, rest: Tally, low: float, high: float, sign: int) -> bool:
    code = codes.distinct[0]
    if codes.rows == 1 and not _is_sure(sign * code):
        return False
    if not len(rest.distinct) and not _is_sure(sign * code):  # such as a few patients who are all 88 years old
        return False
    profile = column.profile
    # Rare codes are not remembered, so it may be one of those.
    may_be_rare = profile.rare > 0 and not _is_sure(sign * code)
    if may_be_rare and chance_of_so_many(codes.rows, column.tally.rows, profile.rare, profile.patients) > SELDOM:
        return False
    nearest = max(high, rest.distinct[-1]) if len(rest.distinct) else high
    distance = code - nearest
    has_other_sign = sign < 0 and nearest <= 0 and profile.least_sign != -1
    is_far = distance >= max(3, (nearest - low) * (1 if code < 10 else 0.5))
    # A pile where the other values have thinned out need not be as far.
    is_pile = len(rest.distinct) > FEW_NUMBERS and codes.rows >= max(_PILE, 3 * rest.counts[-1])
    if not (has_other_sign or is_far or (is_pile and distance >= max(3, (high - low) / 10))):
        return False
    # A true far value is one of about as many whole numbers as its size, and one of more where there are decimals.
    choices = max(code, 100 if has_other_sign else 1) * (1 if rest.are_whole() else 10)
    far_values = _FAR_CODES if profile.codes else _FAR_VALUES
    return bool(np.log(far_values) - codes.counts.max() * np.log(choices) < np.log(column.significance))


def _zero_as_code(column: Column, other_codes: list[float]) -> list[float]:
    """As for a blood pressure that was not taken: no value of training or of the cohort comes near it."""
    tally, profile = column.tally, column.profile
    if profile.least_sign != 1 or profile.sizes is None or profile.codes:
        return []
    zeros = int(tally.counts[tally.distinct == 0].sum())
    others = tally.distinct[(tally.distinct != 0) & ~np.isin(tally.distinct, other_codes)]
    if zeros < 2 or len(others) < _PILE:
        return []
    low, middle, _ = 10 ** np.array(profile.sizes)
    if low < middle / 2 or others[0] < low / 3:
        return []
    by_chance = _TRUE_ZEROS * chance_of_so_many(zeros, tally.rows, 0, profile.patients)
    return [0.0] if by_chance < column.significance else []


def spelled(value: float) -> str:
    """Short even if it was a float32."""
    return f"{value + 0:.7g}" if value != round(value) else f"{value + 0:.0f}"  # adding zero turns -0 into 0


def _listed(codes: Floats) -> str:
    *others, last = map(spelled, codes)
    return f"{', '.join(others)} and {last}" if others else last
