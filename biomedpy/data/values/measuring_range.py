"""Words that a laboratory writes for a result outside its measuring range."""

import re
from typing import Literal

from biomedpy.data.values.categories import fold

Side = Literal["below", "above"]

_LONGEST_RESULT = 50  # characters
_LIMIT = r"(l?lo[dq]|[mli]?dl|mdc|ql|rl|lld|lor)"
_BELOW = re.compile(
    r"([\w-]+ ){0,2}(not?|none|un|non)[- _]?(detect|reactive|quantif|measurable|growth).*"
    r"|(below|less|lower than|under (the )?(limit|detect|range)|too low|<|\u2264).*"
    rf"|n[./ ]?d|tnd|b[./]?d[./]?l|b[dq]l|bl[dq]|bl?lo[dq]|{_LIMIT}|oor ?<|neg(ati(ve|v|f|vo))?|-ve|absent|trace|nil"
    r"|nicht nachweisbar|non d[eé]tect.*|ind[eé]tectable"
)
_ABOVE = re.compile(r"(above|over |more|greater|>|\u2265|too (high|numerous|many)).*|over|tntc|ulo?q|alq|oor ?>")
_MAYBE_NOT_DONE = re.compile(r"n[./ ]?d")


def side_of_range(word: str) -> Side | None:
    if len(word) > _LONGEST_RESULT:
        return None
    key = fold(word).strip("()[]* ")
    if _BELOW.fullmatch(key):
        return "below"
    if _ABOVE.fullmatch(key):
        return "above"
    return None


def may_mean_not_done(word: str) -> bool:
    return bool(_MAYBE_NOT_DONE.fullmatch(fold(word)))
