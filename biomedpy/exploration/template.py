"""The exploration that `biomedpy init` writes: a fair comparison, cut to the size of the table."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from biomedpy.data.dataset import Dataset
from biomedpy.data.options import TableOptions
from biomedpy.data.table import Table
from biomedpy.errors import InputError
from biomedpy.exploration.dataset_entry import dataset_lines
from biomedpy.exploration.document import Node, parse_yaml
from biomedpy.exploration.plan import Plan, Study
from biomedpy.exploration.reader import read_prepare
from biomedpy.exploration.variants import Sampling, read_variants
from biomedpy.outcomes.periods import MOST_PERIODS
from biomedpy.outcomes.survival import Survival
from biomedpy.resampling.designs import SITES, BySite, Design
from biomedpy.resampling.feasibility import class_without_inner_rows, most_folds, too_few_to_fold
from biomedpy.resampling.splits import splits_of

_FOLDS = 5
_INNER_FOLDS = 3
_MOST_SITES = 30  # that are held out one by one
_MOST_SVM_ROWS = 3000  # its cost grows with their square
_LARGE_TABLE_ROWS = 2000

Lines = list[tuple[str, str]]  # each with its comment


class _Effort(NamedTuple):
    repeats: int
    samples: int
    budget: float  # the most CPU seconds that the whole run may be estimated to take


class _Baseline(NamedTuple):
    engine: str
    name: str


# From the most thorough. A table that costs more gains little from a second repeat, but needs its tuning as much.
_EFFORTS = _Effort(2, 16, budget=60), _Effort(1, 16, budget=300), _Effort(1, 8, budget=600)


def draft(table: Table, file: Path, options: TableOptions, out: Path) -> str:
    """The text of an exploration of `table`, read from `file`, to be saved as `out`."""
    baseline = _baseline(table)
    methods = _methods(table, baseline)
    folds: int | str
    if table.sites is None:
        folds, folds_comment = _row_folds(table)
    elif 2 <= len(BySite().fold_numbers(table)) <= _MOST_SITES and not BySite().selects_rows(table):
        folds, folds_comment = SITES, "each site is held out in turn; a number of folds would mix their rows"
    else:
        table = replace(table, groups=table.sites, patients=table.site_names)
        if options.group not in (None, options.site) and not options.only:  # the patients' column stays no input
            options = replace(options, ignore=(*options.ignore, options.group))
        options = replace(options, group=options.site, group_pattern=None)
        folds, folds_comment = _folds_of_whole_sites(table)
    effort, inner_folds = _affordable(Dataset("", table), methods, folds)

    outcome = table.outcome
    learned = f"{len(outcome.classes)} classes"
    if isinstance(outcome, Survival):
        learned = f"{outcome.is_event.sum():,} events by the horizon"
    size = f"{len(outcome):,} rows, {len(table.features):,} features and {learned}"
    repeats = [(f"  repeats: {effort.repeats}", "shuffle and fold again, for steadier estimates")]
    if inner_folds:
        tuning = f"  inner_folds: {inner_folds}", "each method's settings are chosen inside the training rows"
    else:
        tuning = f"  # inner_folds: {_INNER_FOLDS}", "without it, each fold's settings are chosen on the others"
    return _text(
        [
            (f"# {size}.", ""),
            (f"# Each method is tuned, and then compared with {baseline.name}. A list means alternatives, and", ""),
            ("# log or range a span to draw from. After an edit, explore trains only what is new.", ""),
            ("datasets:", ""),
            *dataset_lines(file, options, out, is_grouped=table.groups is not None),
            ("split:", ""),
            (f"  folds: {folds}", folds_comment),
            *([] if folds == SITES else repeats),
            tuning,
            ("search:", ""),
            (f"  samples: {effort.samples}", "configurations of each method; more keep the earlier ones"),
            *methods,
        ]
    )


def _row_folds(table: Table) -> tuple[int, str]:
    """Their number, and its comment."""
    folds = most_folds(Dataset("", table), seed=0, repeats=_EFFORTS[0].repeats, limit=_FOLDS)
    if folds is None:
        raise too_few_to_fold(table)
    limit = f"; the smallest class allows {folds}" if folds < _FOLDS else ""
    return folds, f"every row is tested once{limit}"


def _folds_of_whole_sites(table: Table) -> tuple[int, str]:
    """For sites that are too many, or too small, to be held out one by one. They are the table's groups."""
    folds = most_folds(Dataset("", table), seed=0, repeats=_EFFORTS[0].repeats, limit=_FOLDS)
    if folds is None:
        raise InputError(
            f"{table.source}: sites cannot be held out, as under two have every class, and no folds of whole sites "
            "do. Add sites, or put the column under `ignore` in place of `site`: the results then say nothing of a "
            "new site."
        )
    tested = len(BySite().fold_numbers(table))
    reason = f"{tested:,} are many" if tested > _MOST_SITES else "too few have every class"
    return folds, f"of whole sites, as {reason} to hold out one by one (folds: sites)"


def _affordable(dataset: Dataset, methods: Lines, folds: int | str) -> tuple[_Effort, int | None]:
    """The most thorough search within its budget, and its inner folds."""
    efforts = [effort._replace(repeats=1) if folds == SITES else effort for effort in _EFFORTS]  # sites never change
    splits = splits_of(dataset, Design.of({"folds": folds}), seed=0, repeats=efforts[0].repeats)
    has_rows_to_nest = not any(class_without_inner_rows(split, dataset, _INNER_FOLDS) for split in splits)
    inner_folds = _INNER_FOLDS if has_rows_to_nest else None
    for effort in efforts:
        seconds, _ = replace(_plan(dataset, methods, folds, effort), inner_folds=inner_folds).estimate
        if seconds <= effort.budget:
            return effort, inner_folds
    return _EFFORTS[-1], None


def _baseline(table: Table) -> _Baseline:
    """Cox's model cannot take competing events."""
    outcome = table.outcome
    if isinstance(outcome, Survival) and not outcome.has_competing:
        return _Baseline("cox", "Cox regression")
    return _Baseline("logreg", "logistic regression")


def _methods(table: Table, baseline: _Baseline) -> Lines:
    has_time = isinstance(table.outcome, Survival)
    rows = len(table.outcome) * MOST_PERIODS if has_time else len(table.outcome)  # that an engine learns from, at most
    is_large = rows >= _LARGE_TABLE_ROWS
    svm = [("  svm:", "a support vector machine"), ("    cost: {log: [0.03, 30]}", "")]
    mini_batches = [("    batch_size: 512", "")]
    return [
        ("prepare:", ""),
        ("  scale: clipped", "standard scores with outliers pulled in; or standard, rank, minmax"),
        ("network:", ""),
        ("  neurons: {log: [2, 32]}", "in the one hidden layer"),
        ("  activation: tanh", ""),
        ("engines:", "biomedpy engines lists them all, with their settings"),
        (f"  {baseline.engine}:", f"{baseline.name}: the baseline to beat"),
        ("    l2: {log: [0.01, 1000]}", ""),
        ("  lasso:", "which chooses its own penalty"),
        *(svm if rows <= _MOST_SVM_ROWS and not has_time else []),
        ("  sgb:", "boosted trees"),
        ("    leaves: {log: [2, 16]}", ""),
        ("    shrinkage: {log: [0.01, 0.2]}", ""),
        ("  ffbp:", "a network, trained by backpropagation"),
        ("    optimizer: adam", ""),
        ("    objective: cross_entropy", ""),
        (f"    learning_rate: {0.01 if is_large else 0.03}", ""),
        (f"    epochs: {min(150, max(10, 600_000 // rows))}", ""),
        *(mini_batches if is_large else []),
        ("    l2: {log: [0.3, 300]}", "more keeps the weights smaller, against overfitting"),
        ("  # xgb:", "or any scikit-learn-compatible classifier"),
        ("  #   estimator: xgboost.XGBClassifier", ""),
        ("  #   params: {max_depth: {range: [1, 6]}, learning_rate: {log: [0.01, 0.3]}}", ""),
    ]


def _plan(dataset: Dataset, methods: Lines, folds: int | str, effort: _Effort) -> Plan:
    assert dataset.table
    sections = parse_yaml(_text(methods), "").value
    variants = read_variants(sections["engines"], Node(None, "", None), sections["network"], Sampling(effort.samples))
    design = Design.of({"folds": folds})
    study = Study(dataset, design, len(dataset.table.outcome), 0).cut(len(design.test.fold_numbers(dataset.table)))
    study = replace(study, is_inner=False)
    return Plan("", 0, "", [study], effort.repeats, read_prepare(sections["prepare"]), variants)


def _text(lines: Lines) -> str:
    return "".join(f"{line:<28}  # {comment}\n" if comment else f"{line}\n" for line, comment in lines)
