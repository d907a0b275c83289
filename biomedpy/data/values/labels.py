"""From the values of a label column to classes, and which of two is the positive one."""

from collections.abc import Collection, Sequence

from biomedpy.data.values.categories import NO_AND_YES, fold, in_order
from biomedpy.errors import InputError, suggest

MAX_CLASSES = 50

_NEGATIVE_AND_POSITIVE = (*NO_AND_YES, ("-1", "1"))
_MAX_NAMED_NEGATIVES = 5  # in the name of the negative class


def assign_classes(
    where: str, values: Collection[str], positive: Sequence[str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The classes' names, and the class of each of the column's different `values`. `where` opens a refusal.

    Of two classes, the second is the positive one. Naming `positive` values makes two classes of any number.
    """
    labels = in_order(values)
    if len(labels) < 2:
        held = f'a single class, "{labels[0]}"' if labels else "no value"
        raise InputError(
            f"{where} holds {held}. A classifier needs two classes or more: is this the label? "
            "Empty cells, dashes and NA count as no label."
        )
    if positive:
        return _two_classes(where, labels, positive)
    if len(labels) == 2:
        return _two_classes(where, labels, [_usual_positive(where, labels)])
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{where} holds {len(labels):,} different values, and the limit is {MAX_CLASSES} classes. "
            "The label must be a diagnosis or an outcome, not a measurement or an identifier."
        )
    return tuple(labels), {label: code for code, label in enumerate(labels)}


def _usual_positive(where: str, labels: list[str]) -> str:
    """Of two labels, where convention leaves no doubt."""
    keys = set(map(fold, labels))
    for negative, positive in _NEGATIVE_AND_POSITIVE:
        if keys == {negative, positive}:
            return positive
    raise InputError(
        f'{where} holds "{labels[0]}" and "{labels[1]}". Say which is the condition to detect, with `positive`.'
    )


def _two_classes(where: str, labels: list[str], positive: Sequence[str]) -> tuple[tuple[str, ...], dict[str, int]]:
    by_key = {fold(label): label for label in labels}
    positives = set()
    for value in positive:
        if fold(value) not in by_key:
            raise InputError(f'{where} never holds the positive value "{value}". {suggest(value, labels)}')
        positives.add(value if value in labels else by_key[fold(value)])  # genotypes differ in case alone
    negatives = [label for label in labels if label not in positives]
    if not negatives:
        raise InputError(f"{where}: every value is named as positive, which leaves a single class. Leave one out.")
    negative_name = " or ".join(negatives) if len(negatives) <= _MAX_NAMED_NEGATIVES else "any other"
    positive_name = " or ".join(in_order(positives))
    return (negative_name, positive_name), {label: int(label in positives) for label in labels}
