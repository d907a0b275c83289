"""Stata, SAS and SPSS store a date or a time as a plain number. Only the variable's display format says what it counts.

The grammars are those of Stata's "Datetime display formats", SAS's "Formats by Category" and SPSS's "Date and Time
Formats".
"""

import re
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats

_DAY_SECONDS = 86_400
_LONGEST_DURATION_SECONDS = 3650 * _DAY_SECONDS  # more is a date and time, of which the format shows only the time
_FARTHEST = 1e15  # periods from the epoch, which keeps numpy's 64 bits from overflowing
_STATA_WEEKS = 52  # in every year: the last one has the days that are left
_UNKNOWN_DATE = "0000-00-00"


class Shown(Enum):
    DATE = auto()
    DATE_AND_TIME = auto()
    TIME_OF_DAY = auto()
    TIME = auto()  # of day, or a duration: the format serves both
    DURATION = auto()


class Scale(NamedTuple):
    """A stored number counts `step` of `period` from the epoch."""

    shown: Shown
    period: str = "second"  # or day, week, month or business day
    step: float = 1
    epoch: str = "1960-01-01"


_STATA = re.compile(r"%-?(?:t(?P<kind>[cCdwmqhb])|d)(?P<details>.*)")  # %ty is the year itself, and %tg any number
_STATA_DATES = {
    "d": Scale(Shown.DATE, "day"),
    "w": Scale(Shown.DATE, "week"),
    "m": Scale(Shown.DATE, "month"),
    "q": Scale(Shown.DATE, "month", step=3),
    "h": Scale(Shown.DATE, "month", step=6),
    "b": Scale(Shown.DATE, "business day"),
}
_STATA_TIME_DETAILS = re.compile(r"([Hh]{2}|MM|mm|SS|ss|\.s{1,3}|[ap]\.?m\.?|[AP]\.?M\.?|!.|[.,:_/\\+-])+")
_STATA_HALF_DAY = re.compile(r"(?i)[ap]\.?m")

_NAME = re.compile(r"(?P<name>\w*[A-Z_])\d*(\.\d*)?")  # a name never ends in a digit, as its width follows
_ISO = "(B|E|IS|ND)8601"
_LANGUAGE = "[A-Z]{3}DF"  # such as EURDF or DEUDF
_SAS = {  # the first that fits
    rf"TOD|TIMEAMPM|NLTIM(E|AP)|{_ISO}(TM|TX|TZ|LZ)": Scale(Shown.TIME_OF_DAY),
    "TIME|HHMM": Scale(Shown.TIME),
    "HOUR|MMSS": Scale(Shown.DURATION),
    rf"DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEK[UVW])|{_ISO}DN": Scale(Shown.DATE),
    rf"DATETIME|DATEAMPM|MDYAMPM|NLDATM[A-Z]*|{_ISO}(DT|DX|DZ|LX)|{_LANGUAGE}DT|(JDATEY|JNENGO)TW?": Scale(
        Shown.DATE_AND_TIME
    ),
    (
        r"(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|QTRR?|YEAR"
        r"|MONNAME|MONTH|MONYY|YYMON|WEEKDAY|(WEEK|WORD)DAT[EX]|(YY)?WEEK[UVW]|NLDATE[A-Z]*|HEBDATE|HDATE|MINGUO"
        rf"|J?NENGO|JDATE[A-Z]+|{_ISO}DA|{_LANGUAGE}(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
    ): Scale(Shown.DATE, "day"),
}
_SPSS_EPOCH = "1582-10-14"
_SPSS = {  # WKDAY and MONTH are no dates, but the numbers 1 to 7 and 1 to 12
    "[AEJS]?DATE|QYR|MOYR|WKYR": Scale(Shown.DATE, epoch=_SPSS_EPOCH),
    "DATETIME|YMDHMS": Scale(Shown.DATE_AND_TIME, epoch=_SPSS_EPOCH),
    "TIME": Scale(Shown.TIME, epoch=_SPSS_EPOCH),
    "[DM]TIME": Scale(Shown.DURATION, epoch=_SPSS_EPOCH),
}


def time_scale(program: str, display_format: str) -> Scale | None:
    """None if the format shows a plain number."""
    if program == "Stata":
        return _stata_scale(display_format)
    parts = _NAME.fullmatch(display_format.strip().upper())
    if parts is None:
        return None
    scales = _SAS if program == "SAS" else _SPSS
    return next((scale for names, scale in scales.items() if re.fullmatch(names, parts["name"])), None)


def _stata_scale(display_format: str) -> Scale | None:
    parts = _STATA.fullmatch(display_format)
    if parts is None:
        return None
    kind = parts["kind"] or "d"  # %d is the old spelling of %td
    if kind in _STATA_DATES:
        return _STATA_DATES[kind]
    if not _STATA_TIME_DETAILS.fullmatch(parts["details"]):
        shown = Shown.DATE_AND_TIME
    elif _STATA_HALF_DAY.search(parts["details"]):
        shown = Shown.TIME_OF_DAY
    else:
        shown = Shown.TIME
    return Scale(shown, step=0.001)


def are_durations(numbers: Floats, scale: Scale) -> bool:
    """By their format, or since some are no time of day."""
    if scale.shown is not Shown.TIME:
        return scale.shown is Shown.DURATION
    seconds = numbers[~np.isnan(numbers)] * scale.step
    is_off_the_clock = ((seconds < 0) | (seconds > _DAY_SECONDS)).any()
    return bool(is_off_the_clock and np.median(np.abs(seconds)) <= _LONGEST_DURATION_SECONDS)


def spell_times(numbers: Floats, scale: Scale) -> list[str]:
    """As in ISO 8601, in any year, and with the hours of a duration running past 24. A period is its first day."""
    stored = np.nan_to_num(numbers).clip(-_FARTHEST, _FARTHEST)
    counts = np.floor((stored * scale.step).round(6)).astype(np.int64)  # 0.001 is not exact
    if scale.shown is Shown.TIME_OF_DAY:
        texts = [_clock(seconds % _DAY_SECONDS) for seconds in counts.tolist()]
    elif scale.period == "business day":  # its calendar is in another file
        texts = [_UNKNOWN_DATE for _ in counts]
    else:
        unit = "D" if scale.shown is Shown.DATE else "s"
        moments = _moments(counts, scale).astype(f"datetime64[{unit}]")
        texts = [text.replace("T", " ") for text in np.datetime_as_string(moments).tolist()]
    if scale.shown in (Shown.TIME, Shown.DURATION):
        for row in np.flatnonzero(np.abs(counts) <= _LONGEST_DURATION_SECONDS):
            texts[row] = _clock(int(counts[row]))
    return ["" if is_missing else text for text, is_missing in zip(texts, np.isnan(numbers).tolist(), strict=True)]


def _moments(counts: np.ndarray, scale: Scale) -> np.ndarray:
    epoch = np.datetime64(scale.epoch)
    if scale.period == "week":
        years, weeks = np.divmod(counts, _STATA_WEEKS)
        new_years = (epoch.astype("datetime64[Y]") + years).astype("datetime64[D]")
        return new_years + 7 * weeks
    unit = {"second": "s", "day": "D", "month": "M"}[scale.period]
    return epoch.astype(f"datetime64[{unit}]") + counts


def _clock(seconds: int) -> str:
    sign = "-" if seconds < 0 else ""
    minutes, second = divmod(abs(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{sign}{hours:02}:{minute:02}:{second:02}"
