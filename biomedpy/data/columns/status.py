"""The label beside a time: whether a row's follow-up ended in the event, in a competing event, or in neither."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.text import counted
from biomedpy.data.cells.cells import Cells
from biomedpy.data.cells.levels import labels_of_codes, read_levels
from biomedpy.data.formats.value_labels import as_label_column
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import fold, in_order
from biomedpy.data.values.column_names import is_named, words_of
from biomedpy.errors import InputError, argument, suggest
from biomedpy.outcomes.survival import CENSORED, COMPETING, EVENT

# These two match a value in lower case, with spaces between its words. cBioPortal writes 0:LIVING and 1:DECEASED.
_NO_EVENT = re.compile(
    r"0|no?|false|none|(0 )?((right |administratively )?censor(ed|ing)?|cens|(still )?alive|living|surviv(ed|or|ing)"
    r"|no (event|relapse|recurrence|progression)|(event|disease|relapse|recurrence|progression) ?free"
    r"|lost( to (follow ?up|fu))?|ltfu|withdr(ew|awn)|end of (study|follow ?up))"
)
_EVENT = re.compile(r"1|y|yes|true|(1 )?(event|dead|died|death|deceased|relapsed?|recurr(ed|ence)|progress(ed|ion))")
# Endings after which the event is impossible, or is known not to have come.
_ENDING = re.compile(r"(.* )?(dead|died|death|deceased|expired|discharged?|transplant(ed|ation)?)( .*)?")
_NEGATED = re.compile(r"(.* )?(no|non|not|never|without|free|awaiting|waiting|censored)( .*)?")
_NO_OR_YES = re.compile(r"[01ny]|no|yes|false|true")
# In such a column, a yes may mean that there was no event. It does in CDISC's CNSR, and does not in many a "cens".
_NAMES_THE_CENSORED = re.compile(
    r".*((?<!un)cens(or|ur|ored|fl|ind|\d|\b)|zensiert|cnsr|alive|free\b|survive|survivor).*|(.* )?living( .*)?"
    r"|(.* )?survival"
)
_GIVES_THE_USUAL_CODE = re.compile(r"\b0 ?[=:] ?(alive|living|cens\w*)|\b(alive|living|cens\w*) ?[=:] ?0\b", re.I)
_CODE = re.compile(r"[\d ]+|[nyft]|no|yes|false|true")  # unlike a word, it may mean anything in another table

_MOST_STATUSES = 20
_MOST_LISTED = 6
_ANY_CENSORED = "censored"  # the name of that class where it has no value or several, of which one may be a patient's


class Coding(NamedTuple):
    """Of the table that trained a model."""

    classes: Sequence[str]
    label: str | None  # its column's name, if the model remembers that


def read_status(
    cells: Cells,
    column: int,
    positive: Sequence[str],
    competing: Sequence[str],
    missing: Sequence[str],
    known: Coding | None = None,
) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    """Each row's status, or -1 where it has none, and the statuses' names.

    A model's `known` coding stands in where the user names no values, unless this table may have another.
    """
    source = as_label_column(cells.columns[column])
    spelling_of_row, spellings, level_of = read_levels(source, missing)
    counts: Counter[str] = Counter()
    for spelling, count in zip(spellings, np.bincount(spelling_of_row).tolist(), strict=True):
        if spelling in level_of:
            counts[level_of[spelling]] += count
    name = cells.names[column]
    where = f'{cells.source}: label column "{name}"'
    _check_value_count(where, counts)

    events = _named_values(where, "positive", labels_of_codes(source, counts, positive), counts)
    rivals = _named_values(where, "competing", labels_of_codes(source, counts, competing), counts)
    if events & rivals:
        raise InputError(f"{where}: {_listed(events & rivals)} is both `positive` and `competing`. Keep one.")
    # A value label such as "Well" is known by its code.
    no_event = {value for value in counts if _is_word(_NO_EVENT, value) or source.levels.get(value) == "0"}
    if known is not None:
        known_events = _values_of_class(known.classes[EVENT], counts) - rivals
        if _may_be_coded_otherwise(name, counts, no_event, known):
            if known_events and not events:
                raise _other_coding(where, counts, known)
        else:
            events = events or known_events
            for rival in known.classes[COMPETING:]:
                rivals = rivals or _values_of_class(rival, counts) - events
    events = events or _usual_event(where, name, Counter({v: counts[v] for v in counts.keys() - rivals}), no_event)
    censored = counts.keys() - events - rivals
    if len(censored) > 1 and not censored <= no_event:
        raise _unexplained(where, name, counts, events, censored, no_event)
    if any(_is_word(_ENDING, value) and not _is_word(_NEGATED, value) for value in censored):
        raise _ending_as_censored(where, name, counts, events, censored)

    status_of = dict.fromkeys(censored, CENSORED) | dict.fromkeys(events, EVENT) | dict.fromkeys(rivals, COMPETING)
    statuses = np.array([status_of[level_of[each]] if each in level_of else -1 for each in spellings], np.int32)
    classes = [min(censored) if len(censored) == 1 else _ANY_CENSORED, _class_name(events)]
    if rivals:
        classes.append(_class_name(rivals))
    return statuses[spelling_of_row], tuple(classes)


def says_censored(value: str) -> bool:
    """In words, and so in any table."""
    return _is_word(_NO_EVENT, value) and not _is_word(_CODE, value)


def _check_value_count(where: str, counts: Counter[str]) -> None:
    if not counts:
        raise InputError(f"{where} is empty. Is it the right column?")
    if len(counts) > _MOST_STATUSES:
        raise InputError(
            f"{where} holds {len(counts):,} different values. With `time`, the label says whether each row had the "
            "event or was censored, as 1 and 0 do. Are `label` and `time` the wrong way round?"
        )


def _is_word(pattern: re.Pattern[str], value: str) -> bool:
    folded = fold(value)
    return not folded.startswith("-") and bool(pattern.fullmatch(words_of(folded)))


def _named_values(where: str, option: str, given: Sequence[str], values: Collection[str]) -> set[str]:
    """In the table's own spelling."""
    by_key = {fold(value): value for value in values}
    for value in given:
        if fold(value) not in by_key:
            raise InputError(f'{where} never holds the `{option}` value "{value}". {suggest(value, in_order(values))}')
    return {by_key[fold(value)] for value in given}


def _values_of_class(class_name: str, values: Collection[str]) -> set[str]:
    words = {fold(word) for word in (class_name, *class_name.split(" or "))}
    return {value for value in values if fold(value) in words}


def _may_be_coded_otherwise(name: str, values: Collection[str], no_event: set[str], known: Coding) -> bool:
    """As 1 and 2 are beside a model's 0 and 1, or the 0 and 1 of "censored" beside those of "died"."""
    if len(values) < 2 or not all(_is_word(_CODE, value) for value in values):
        return False
    if not no_event and not _values_of_class(known.classes[CENSORED], values):
        return True
    if known.label is not None and words_of(name) == words_of(known.label):
        return False
    return _may_be_reversed(name, values) or _is_word(_NO_EVENT, known.classes[EVENT])


def _other_coding(where: str, counts: Counter[str], known: Coding) -> InputError:
    column = "" if known.label is None else f' of "{known.label}"'
    rival = ", and with `competing` any value that rules it out" if len(known.classes) > COMPETING else ""
    return InputError(
        f"{where} holds {_listed(counts, counts)}, which may not mean what they did in training. There, "
        f"{excerpt(known.classes[EVENT])}{column} was the event, and {excerpt(known.classes[CENSORED])} was none. "
        f"Say which is the event here, with {_choices(counts)}{rival}."
    )


def _may_be_reversed(name: str, values: Collection[str]) -> bool:
    """Not under a name such as "status (0=alive, 1=dead)"."""
    names_the_censored = is_named(_NAMES_THE_CENSORED, name) and not _GIVES_THE_USUAL_CODE.search(name)
    return names_the_censored and all(_is_word(_NO_OR_YES, value) for value in values)


def _choices(values: Collection[str]) -> str:
    return " or ".join(argument("positive", value) for value in reversed(in_order(values)))


def _usual_event(where: str, name: str, counts: Counter[str], no_event: set[str]) -> set[str]:
    """The one value that is no word for censored, where convention leaves no doubt."""
    others = counts.keys() - no_event
    if not others:
        held = f"only {_listed(counts)}" if counts else "only competing events"
        raise InputError(f"{where} holds {held}, so no row has the event. Name its value with `positive`.")
    if len(others) > 1 and len(counts) > 2:
        raise InputError(
            f"{where} holds {_listed(counts, counts)}, and only the event and censoring are expected. Name the event "
            "with `positive`, and with `competing` any value that rules it out, such as death from another cause."
        )
    is_plain = len(others) == 1 and (len(counts) > 1 or _is_word(_EVENT, min(others)))
    may_be_reversed = _may_be_reversed(name, counts)
    if is_plain and not may_be_reversed:
        return others
    doubt = ", and its name leaves open which marks the censored rows" if may_be_reversed else ""
    raise InputError(
        f"{where} holds {_listed(counts, counts)}{doubt}. Say which is the event, with {_choices(counts)}."
    )


def _unexplained(
    where: str, name: str, counts: Counter[str], events: set[str], censored: set[str], no_event: set[str]
) -> InputError:
    """To take a competing event for censoring would make every risk too high."""
    usual = max(in_order(censored & no_event or censored), key=counts.__getitem__)
    third = in_order(censored - no_event - {usual})
    return InputError(
        f"{where} holds {_listed(third, counts)}, besides the event {_listed(events)} and {excerpt(usual)}, which is "
        "taken as censored. "
        f"If it rules the event out, as death from another cause does, add {argument('competing', third)}. "
        "If it is the event too, add it to `positive`. "
        f"If it is censored too, add {argument('recode', {name: dict.fromkeys(third, usual)})}."
    )


def _ending_as_censored(where: str, name: str, counts: Counter[str], events: set[str], endings: set[str]) -> InputError:
    return InputError(
        f"{where} holds {_listed(endings, counts)}, besides the event {_listed(events)}. Taken as censored, those "
        f"rows would make every risk too high if that rules the event out. If so, add "
        f"{argument('competing', in_order(endings))}. If the event may still come unseen, add "
        f"{argument('recode', {name: dict.fromkeys(in_order(endings), _ANY_CENSORED)})}."
    )


def _class_name(values: Collection[str]) -> str:
    return " or ".join(in_order(values))


def _listed(values: Collection[str], counts: Counter[str] | None = None) -> str:
    shown = [
        excerpt(value) if counts is None else f"{excerpt(value)} ({counted(counts[value], 'row')})"
        for value in in_order(values)[:_MOST_LISTED]
    ]
    if len(values) > _MOST_LISTED:
        shown.append(f"{len(values) - _MOST_LISTED} more")
    *others, last = shown
    return f"{', '.join(others)} and {last}" if others else last
