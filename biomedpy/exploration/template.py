"""The exploration that `biomedpy init` writes, cut to the size of the table."""

import os
import re
import sys
from pathlib import Path

import yaml

from biomedpy.data.dataset import Dataset
from biomedpy.data.sampling import unit_counts
from biomedpy.data.splits import most_folds, too_few_to_fold
from biomedpy.data.table import Table, TableOptions

_BUDGET = 25.0  # estimated CPU seconds for the whole run
_NEURONS = (4, 12)
_L2 = (0.7, 6)
_EPOCHS = 150
_ANNEALING_EPOCHS = (200, 100, 50)  # of 100 proposals each; with fewer, the annealer is not worth its place


def draft(table: Table, file: Path, options: TableOptions, out: Path) -> str:
    """The text of an exploration of `table`, read from `file`, to be saved as `out`."""
    rows = len(table.labels)
    fewest = unit_counts(table).min()
    repeats = 3 if rows < 2_000 else 1
    if (folds := most_folds(Dataset("", table), 0, repeats)) is None:
        raise too_few_to_fold(table)
    pass_seconds = sum(_pass_seconds(table, neurons) for neurons in _NEURONS)
    gradient_seconds = 4 * _EPOCHS * len(_L2) * pass_seconds + _baseline_seconds(table)
    if gradient_seconds * folds * repeats > _BUDGET:
        repeats = 1
    single = gradient_seconds * folds > _BUDGET and fewest >= 50
    splits = 1 if single else folds * repeats
    spare = _BUDGET / splits - gradient_seconds
    proposal_seconds = pass_seconds + len(_NEURONS) * _auc_seconds(table)
    annealing = next((epochs for epochs in _ANNEALING_EPOCHS if 100 * epochs * proposal_seconds <= spare), None)

    if single:
        split = [("  test_fraction: 0.3", "the table is large, so one split will do; folds: 5 tests every row")]
    else:
        split = [
            (f"  folds: {folds}", "every row is tested once" + (f"; the smallest class allows {folds}" * (folds < 5))),
            (f"  repeats: {repeats}", "shuffle and fold again, for steadier estimates"),
        ]
    lines = [
        (f"# {rows:,} rows, {len(table.features):,} features and {len(table.classes)} classes.", ""),
        ("# A list means alternatives, and every combination is trained. After an edit, explore trains", ""),
        ("# only what is new, and a dry run counts the trials first.", ""),
        ("datasets:", ""),
        *_dataset(file, options, out),
        ("split:", ""),
        *split,
        ("prepare:", ""),
        ("  scale: clipped", "standard scores with outliers pulled in; or standard, rank, minmax"),
        ("network:", ""),
        ("  layers: 1", "how many hidden layers"),
        (f"  neurons: {list(_NEURONS)}", "in each"),
        ("  activation: tanh", "or sigmoid, relu"),
        ("engines:", "biomedpy engines lists them all, with their settings"),
        ("  logreg: {}", "logistic regression: the baseline that a network has to beat"),
        ("  ffbp:", "backpropagation"),
        ("    optimizer: adam", ""),
        ("    objective: cross_entropy", ""),
        ("    learning_rate: 0.03", ""),
        (f"    epochs: {_EPOCHS}", ""),
        (f"    l2: {list(_L2)}", "more keeps the weights smaller, against overfitting"),
        (f"  ffsaroc: {{epochs: {annealing}}}", "simulated annealing on the AUC itself")
        if annealing
        else ("  # ffsaroc: {epochs: 200}", "annealing on the AUC itself, which is slow on a table this large"),
    ]
    return "".join(f"{line:<28}  # {comment}\n" if comment else f"{line}\n" for line, comment in lines)


def _dataset(file: Path, options: TableOptions, out: Path) -> list[tuple[str, str]]:
    try:
        location = Path(os.path.relpath(file.parent.resolve() / file.name, out.parent.resolve()))
    except ValueError:  # on another drive
        location = file.resolve()
    lines = [(f"  - file: {_scalar(location.as_posix())}", "relative to this file")]
    for key, comment in (
        ("sheet", ""),
        ("label", "the column to predict"),
        ("positive", "the condition to detect"),
        ("ignore", ""),
        ("group", "a patient's rows stay on one side of every split"),
        ("group_pattern", ""),
        ("categorical", ""),
        ("missing", ""),
    ):
        value = getattr(options, key)
        if isinstance(value, str):
            lines.append((f"    {key}: {_scalar(value)}", comment))
        elif value:
            listed = ", ".join(map(_scalar, value))
            lines.append((f"    {key}: {listed if key == 'positive' and len(value) == 1 else f'[{listed}]'}", comment))
    if not options.header:
        lines.append(("    header: false", ""))
    if options.group is None:
        lines.append(("    # group: patient", "name the patient's column if a patient can have several rows"))
    return lines


def _scalar(text: str) -> str:
    """Bare only where any YAML reader gives the same text back."""
    if re.fullmatch(r"(\.\./)*[A-Za-z_][A-Za-z0-9_./-]*", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()


def _inputs(table: Table) -> int:
    return Dataset("", table).inputs


def _outputs(table: Table) -> int:
    return 1 if len(table.classes) == 2 else len(table.classes)


def _pass_seconds(table: Table, neurons: int) -> float:
    """One forward pass over a split's training rows. Like the other costs, a rough figure for one AVX2 core."""
    weights = (_inputs(table) + 1) * neurons + (neurons + 1) * _outputs(table)
    return 0.8 * len(table.labels) * (0.03e-9 * weights + 0.3e-9 * (neurons + _outputs(table))) + 2e-9 * weights


def _auc_seconds(table: Table) -> float:
    return 0.8 * len(table.labels) * _outputs(table) * 5e-9


def _baseline_seconds(table: Table) -> float:
    """Preparing a split, and fitting logistic regression to it."""
    return len(table.labels) * _inputs(table) * _outputs(table) * 1e-7
