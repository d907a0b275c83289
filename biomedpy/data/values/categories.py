"""Words as people write them: which mean "missing", which are the same category, and which class is positive."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from biomedpy.errors import InputError, suggest

# "None" and "unknown" are absent on purpose: they are often real categories.
_MISSING = frozenset(
    {"", "?", ".", "-", "--", "---", "\u2013", "\u2014", "na", "n/a", "n.a", "nan", "-nan", "nat", "null"}
    | {"<na>", "<null>", "\\n", "missing", "(blank)", "(null)"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"))
_NEGATIVE_AND_POSITIVE = (*_NO_AND_YES, ("-1", "1"))
_DECIMAL = re.compile(r"([+-]?)([0-9]+)(?:[.,]([0-9]+))?")
MAX_CLASSES = 50


def fold(text: str) -> str:
    """What the spellings of one value share: Yes and YES, or 1, 1.0, +1 and '1'."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).replace("\u2212", "-")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1].strip()
    if number := _DECIMAL.fullmatch(text):
        sign, whole, fraction = number.groups("")
        # Other zeros stay, since 250.1 and 250.10, or 042 and 42, are different codes.
        return sign.strip("+") + whole + (f".{fraction}" if fraction.strip("0") else "")
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def tidy(text: str) -> str:
    """Without differences that nobody can see: kinds of space, and ways to store an accent."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def missing_words(present: Collection[str], extra: Iterable[str] = ()) -> frozenset[str]:
    """Folded, for a column that holds the folded values `present`. Beside + or ++, a dash is a test's result."""
    has_signs = not {"+", "++", "+++", "1+", "2+", "3+", "+/-"}.isdisjoint(present)
    return (_MISSING - {"-", "--", "---"} if has_signs else _MISSING) | {fold(word) for word in extra}


def in_order(values: Iterable[str]) -> list[str]:
    """Numbers by size, then words by the alphabet."""

    def position(value: str) -> tuple[bool, float, str, str]:
        key = fold(value)
        is_word = not _DECIMAL.fullmatch(key)
        return is_word, 0.0 if is_word else float(key), key, value

    return sorted(values, key=position)


def merge_spellings(counts: Mapping[str, int], missing: Iterable[str] = ()) -> dict[str, str]:
    """From each spelling that is not missing to the commonest spelling of its value."""
    keys = {spelling: fold(spelling) for spelling in counts}
    absent = missing_words(set(keys.values()), missing)
    keys = {spelling: key for spelling, key in keys.items() if key not in absent}
    if _are_genotypes(keys):
        return {spelling: spelling for spelling in keys}
    commonest: dict[str, str] = {}
    for spelling in sorted(keys, key=lambda spelling: (-counts[spelling], len(spelling), spelling)):
        commonest.setdefault(keys[spelling], tidy(spelling))
    return {spelling: commonest[key] for spelling, key in keys.items()}


def level_codes(spellings: Collection[str], levels: Sequence[str]) -> list[int]:
    """Each spelling's index among known levels, or -1. Saving a file again may turn 01 into 1, or yes into TRUE."""
    keys = [fold(level) for level in levels]
    exact, folded = ({name: code for code, name in enumerate(names)} for names in (levels, keys))
    bare = [key.lstrip("0") if key.isdecimal() else None for key in keys]
    unpadded = {key: code for code, key in enumerate(bare)} if len(set(bare) - {None}) == len(bare) else {}
    if any(set(pair) == set(keys) for pair in _NO_AND_YES):
        in_use = next(pair for pair in _NO_AND_YES if pair[0] in keys)
        folded |= {word: folded[key] for pair in _NO_AND_YES for word, key in zip(pair, in_use, strict=True)}
    return [
        exact.get(spelling, folded.get(key, unpadded.get(key.lstrip("0"), -1) if key.isdecimal() else -1))
        for spelling, key in zip(spellings, map(fold, spellings), strict=True)
    ]


def _are_genotypes(keys: Mapping[str, str]) -> bool:
    """AA, Aa and aa differ in case alone."""
    distinct = set(keys.values())
    return len(distinct) == 1 and bool(re.fullmatch(r"([a-z])/?\1", distinct.pop()))


def assign_classes(where: str, counts: Counter[str], positive: Sequence[str]) -> tuple[tuple[str, ...], dict[str, int]]:
    """The classes' names, and the class of each label in `counts`. Of two classes, the second is the positive one."""
    labels = in_order(counts)
    if len(labels) < 2:
        held = f'a single class, "{labels[0]}"' if labels else "no value"
        raise InputError(
            f"{where} holds {held}. A classifier needs two classes or more: is this the label? "
            "Empty cells, dashes and NA count as no label."
        )
    if not positive and len(labels) > MAX_CLASSES:
        raise InputError(
            f"{where} holds {len(labels):,} different values, and the limit is {MAX_CLASSES} classes. "
            "The label must be a diagnosis or an outcome, not a measurement or an identifier."
        )
    if not positive and len(labels) > 2:
        return tuple(labels), {label: code for code, label in enumerate(labels)}

    by_key = {fold(label): label for label in labels}
    if not positive:
        positive = [pair[1] for pair in _NEGATIVE_AND_POSITIVE if set(pair) == set(by_key)]
    if not positive:
        raise InputError(
            f'{where} holds "{labels[0]}" and "{labels[1]}". Say which is the condition to detect, with `positive`.'
        )
    for value in positive:
        if fold(value) not in by_key:
            raise InputError(f'{where} never holds the positive value "{value}". {suggest(value, labels)}')
    chosen = {value if value in counts else by_key[fold(value)] for value in positive}
    if len(chosen) == len(labels):
        raise InputError(f"{where}: every value is named as positive, which leaves a single class. Leave one out.")
    rest = [label for label in labels if label not in chosen]
    names = " or ".join(rest) if len(rest) <= 5 else "any other", " or ".join(in_order(chosen))
    return names, {label: int(label in chosen) for label in labels}
