"""The outcomes of new cases, as the classes of the models that predict them."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from biomedpy.data.cells.cells import Cells
from biomedpy.data.columns.roles import label_notes
from biomedpy.data.quoting import excerpt
from biomedpy.data.values.categories import in_order, level_codes
from biomedpy.errors import InputError

Classes = tuple[str, ...]

_THE_REST = "any other"  # what `assign_classes` calls a negative class of many labels


def read_outcomes(
    cells: Cells, column: int, positive: Sequence[str], missing: Sequence[str], models: Mapping[str, Classes],
    notes: list[str],
) -> tuple[NDArray[np.int32], Classes]:  # fmt: skip
    """Each row's class, or -1 without a label, and the classes. `positive` has the last word, and then the models."""
    where = f'{cells.source}: label column "{cells.names[column]}"'
    values = cells.categories(column, missing)
    counts = Counter(value for value in values if value is not None)
    if not counts:
        raise InputError(f"{where} is empty. Is it the right column?")
    if positive or not models:
        labels, classes = cells.classes(column, positive, missing)
        if len(classes) > 2:
            raise InputError(
                f"{where} holds {len(classes)} classes, and a risk is that of one outcome. "
                f"Name it with `positive`: {_listed(classes)}."
            )
        ours = {value: code for value, code in zip(values, labels.tolist(), strict=True) if value is not None}
        for name, known in models.items():
            notes += _beside_positive(where, name, known, ours)
    else:
        (first, classes), *others = models.items()
        ours = _all_known(where, first, classes, counts)
        for name, known in others:
            if len(known) != len(classes) or _all_known(where, name, known, counts) != ours:
                raise InputError(
                    f"{first} predicts {_predicted(classes)}, and {name} predicts {_predicted(known)}. "
                    "Validate them apart, or name the outcome to compare them on with `positive`."
                )
        labels = np.array([-1 if value is None else ours[value] for value in values], np.int32)
    if len(set(ours.values())) > 1:
        notes += label_notes(cells, column, labels, classes)
    return labels, classes


def class_codes(labels: Sequence[str], classes: Classes) -> dict[str, int]:
    """Each label's place among a model's classes, or -1. A class of two may join several labels with "or"."""
    words = {name: code for code, name in enumerate(classes)}
    if len(classes) == 2:
        words = {word: code for name, code in words.items() for word in name.split(" or ")} | words
    places, otherwise = list(words.values()), 0 if len(classes) == 2 and classes[0] == _THE_REST else -1
    found = level_codes(labels, list(words))
    return {label: otherwise if at < 0 else places[at] for label, at in zip(labels, found, strict=True)}


def _all_known(where: str, model: str, classes: Classes, counts: Counter[str]) -> dict[str, int]:
    codes = class_codes(in_order(counts), classes)
    if unknown := [label for label, code in codes.items() if code < 0]:
        remedy = "Correct the labels, or list those that mean unknown under `missing`."
        if len(classes) == 2:
            remedy += f" If this table has its own words, say with `positive` which stand for {excerpt(classes[1])}."
        raise InputError(
            f"{where} holds {_listed(unknown, counts)}, which {model} does not know. "
            f"Its classes are {_listed(classes)}. {remedy}"
        )
    return codes


def _beside_positive(where: str, model: str, classes: Classes, ours: dict[str, int]) -> list[str]:
    """Refuses a `positive` whose risk the model does not give, and says where it departs from the model's labels."""
    theirs, events = class_codes(list(ours), classes), in_order(label for label, code in ours.items() if code)
    if len(classes) > 2:
        if unknown := [label for label in events if theirs[label] < 0]:
            raise InputError(
                f"{where}: `positive` names {_listed(unknown)}, which {model} does not know. "
                f"Its classes are {_listed(classes)}."
            )
        unknown = in_order(label for label, code in theirs.items() if code < 0)
        return [f"{model} does not know {_listed(unknown)}, counted here as no event."] if unknown else []
    if theirs == ours:
        return []
    if all(theirs[label] == 1 - code for label, code in ours.items()):
        raise InputError(
            f"{where}: `positive` names {_listed(events)}, but {model} gives the risk of {excerpt(classes[1])}. "
            "Leave out `positive`. If this table codes the outcome the other way round, swap its labels."
        )
    return [
        f"{model} was trained to tell {excerpt(classes[1])} from {excerpt(classes[0])}. "
        f"Here its risk is taken as that of {_listed(events)}."
    ]


def _predicted(classes: Classes) -> str:
    return excerpt(classes[1]) if len(classes) == 2 else _listed(classes)


def _listed(labels: Sequence[str], counts: Counter[str] | None = None) -> str:
    shown = [excerpt(label) + (f" ({counts[label]:,})" if counts else "") for label in labels[:10]]
    return ", ".join(shown) + (f" and {len(labels) - 10:,} more" if len(labels) > 10 else "")
