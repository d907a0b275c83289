"""The exploration that `biomedpy init` writes: a fair comparison, cut to the size of the table."""

from dataclasses import replace
from pathlib import Path

from biomedpy.data.dataset import Dataset
from biomedpy.data.options import TableOptions
from biomedpy.data.table import Table
from biomedpy.exploration.dataset_entry import dataset_lines
from biomedpy.exploration.document import Node, parse_yaml
from biomedpy.exploration.plan import Plan, Study
from biomedpy.exploration.reader import read_prepare
from biomedpy.exploration.variants import Sampling, read_variants
from biomedpy.resampling.designs import Design
from biomedpy.resampling.splits import most_folds, splits_of, too_few_to_fold

_BUDGET = 40.0  # estimated CPU seconds for the whole run
_INNER_FOLDS = 3
_SIZES = ((2, 16), (2, 8), (1, 8), (1, 4))  # repeats and samples, from the most thorough
_MOST_SVM_ROWS = 3000  # its cost grows with their square

Lines = list[tuple[str, str]]  # each with its comment


def draft(table: Table, file: Path, options: TableOptions, out: Path) -> str:
    """The text of an exploration of `table`, read from `file`, to be saved as `out`."""
    dataset, methods = Dataset("", table), _methods(len(table.outcome))
    if (folds := most_folds(dataset, 0, _SIZES[0][0])) is None:
        raise too_few_to_fold(table)
    splits = list(splits_of(dataset, Design.of({"folds": folds}), 0, _SIZES[0][0]))
    inner = None if any(split.class_without_inner_rows(dataset, _INNER_FOLDS) for split in splits) else _INNER_FOLDS
    sizes = (
        size
        for size in _SIZES
        if replace(_plan(dataset, methods, folds, *size), inner_folds=inner).estimate[0] <= _BUDGET
    )
    (repeats, samples), inner = (size, inner) if (size := next(sizes, None)) else (_SIZES[-1], None)
    tuning = "each method's settings are chosen inside the training rows"
    return _text(
        [
            (
                f"# {len(table.labels):,} rows, {len(table.features):,} features and {len(table.classes)} classes.",
                "",
            ),
            ("# Each method is tuned, and then compared with logistic regression. A list means alternatives, and", ""),
            ("# log or range a span to draw from. After an edit, explore trains only what is new.", ""),
            ("datasets:", ""),
            *dataset_lines(file, options, out),
            ("split:", ""),
            (f"  folds: {folds}", "every row is tested once" + (f"; the smallest class allows {folds}" * (folds < 5))),
            (f"  repeats: {repeats}", "shuffle and fold again, for steadier estimates"),
            (f"  inner_folds: {inner}", tuning)
            if inner
            else ("  # inner_folds: 3", "without it, each fold's settings are chosen on the others"),
            ("search:", ""),
            (f"  samples: {samples}", "configurations of each method; more keep the earlier ones"),
            *methods,
        ]
    )


def _methods(rows: int) -> Lines:
    is_large, has_svm = rows >= 2000, rows <= _MOST_SVM_ROWS
    return [
        ("prepare:", ""),
        ("  scale: clipped", "standard scores with outliers pulled in; or standard, rank, minmax"),
        ("network:", ""),
        ("  neurons: {log: [2, 32]}", "in the one hidden layer"),
        ("  activation: tanh", ""),
        ("engines:", "biomedpy engines lists them all, with their settings"),
        ("  logreg:", "logistic regression: the baseline to beat"),
        ("    l2: {log: [0.01, 1000]}", ""),
        ("  lasso:", "which chooses its own penalty"),
        *[("  svm:", "a support vector machine"), ("    cost: {log: [0.03, 30]}", "")] * has_svm,
        ("  sgb:", "boosted trees"),
        ("    leaves: {log: [2, 16]}", ""),
        ("    shrinkage: {log: [0.01, 0.2]}", ""),
        ("  ffbp:", "a network, trained by backpropagation"),
        ("    optimizer: adam", ""),
        ("    objective: cross_entropy", ""),
        (f"    learning_rate: {0.01 if is_large else 0.03}", ""),
        (f"    epochs: {min(150, max(10, 600_000 // rows))}", ""),
        *[("    batch_size: 512", "")] * is_large,
        ("    l2: {log: [0.3, 300]}", "more keeps the weights smaller, against overfitting"),
        ("  # xgb:", "or any scikit-learn-compatible classifier"),
        ("  #   estimator: xgboost.XGBClassifier", ""),
        ("  #   params: {max_depth: {range: [1, 6]}, learning_rate: {log: [0.01, 0.3]}}", ""),
    ]


def _plan(dataset: Dataset, methods: Lines, folds: int, repeats: int, samples: int) -> Plan:
    sections, rows = parse_yaml(_text(methods), "").value, len(dataset.table.outcome.labels) if dataset.table else 0
    variants = read_variants(sections["engines"], Node(None, "", None), sections["network"], Sampling(samples))
    study = Study(dataset, Design.of({"folds": folds}), rows, 0).cut(folds)
    return Plan("", 0, "", [study], repeats, read_prepare(sections["prepare"]), variants)


def _text(lines: Lines) -> str:
    return "".join(f"{line:<28}  # {comment}\n" if comment else f"{line}\n" for line, comment in lines)
