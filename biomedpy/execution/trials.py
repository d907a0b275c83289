"""Trains recipes on one split. It needs no cluster: workers and the in-process estimators both call it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.dataset import Dataset
from biomedpy.data.table import Table
from biomedpy.engines import ENGINES, traits
from biomedpy.engines.base import Sample, TrainingError, TrainingInput
from biomedpy.kernels.compiling import working_seconds
from biomedpy.kernels.scoring import Scorer
from biomedpy.prepare.preparation import Preparation, fit_preparation, oversampling_weights, undersampled_rows
from biomedpy.recipe import Prepare, Recipe
from biomedpy.resampling.splits import Part, Split
from biomedpy.store.records import TrialResult


class PreparedSplit:
    """A split's rows after one preparation. Threads may share it."""

    def __init__(self, dataset: Dataset, split: Split, prepare: Prepare) -> None:
        self.dataset, self.split = dataset, split
        train, validation, test = split.parts(dataset)
        self.preparation = fit_preparation(dataset.features, train.values, train.labels, prepare)
        self.train, self.test = self._sample(train), self._sample(test)
        self.validation = self._sample(validation) if validation else None
        self._held_out = validation.indices if validation else None, test.indices
        self._seeds: dict[Any, int] = {}

    def _sample(self, part: Part) -> Sample:
        inputs, table = self.preparation.apply(part.values).astype(np.float32), self.dataset.table
        groups = None if table is None or table.groups is None else table.groups[part.indices]
        source = part.indices if table else part.values  # a copy of a table's rows would double the memory held
        unrounded = partial(_unrounded, self.preparation, table, source)
        return Sample(inputs, part.labels, len(self.dataset.classes), None, groups, unrounded)

    def held_out_lines(self) -> list[NDArray[np.int32] | None]:
        """Of the validation and the test rows: their numbers in the table, their labels, and their groups or -1."""
        lines: list[NDArray[np.int32] | None] = [None, None]
        for part, rows in enumerate(self._held_out):
            if rows is not None and (table := self.dataset.table):
                groups = np.full(len(rows), -1) if table.groups is None else table.groups[rows]
                lines[part] = np.array([table.row_numbers[rows], table.labels[rows], groups], np.int32)
        return lines

    @cached_property
    def oversampled(self) -> Sample:
        return replace(self.train, class_weights=oversampling_weights(self.train.labels))

    @cached_property
    def undersampled(self) -> Sample:
        rows = undersampled_rows(
            self.train.labels, np.random.default_rng(self.split.stream(self.dataset, "undersample"))
        )
        return self.train.taken(rows)

    def training_rows(self, recipe: Recipe) -> Sample:
        """The same object for twins: recipes that differ only in a balancing that changes nothing."""
        if recipe.balance == "none" or np.ptp(self.train.rows.masses) == 0:
            return self.train
        if recipe.balance == "undersample":
            return self.undersampled
        return self.train if self.train.classes == 2 and traits(recipe).ignores_class_weights else self.oversampled

    def seed(self, recipe: Recipe) -> int:
        """From the split and the topology alone, so that the two trials of a pair start and search alike."""
        topology = recipe.network.sizes(0, self.train.classes)[1:] if recipe.network else ()
        if topology not in self._seeds:
            self._seeds[topology] = self.split.stream(self.dataset, "search", topology)
        return self._seeds[topology]


def _unrounded(preparation: Preparation, table: Table | None, source: Any) -> tuple[Floats, Indices]:
    """From a table's row indices, or from simulated values, which have no order of their own."""
    if table is None:
        return preparation.apply(source), np.random.default_rng(0).permutation(len(source))
    return preparation.apply(table.values[source]), np.argsort(source)


def train_recipes(
    prepared: PreparedSplit, recipes: Iterable[Recipe], halt: NDArray[np.int32], keep_large: bool = False
) -> Iterator[TrialResult]:
    """A result per recipe, in order, until `halt[0]` is set. A trial that fails yields its reason."""
    samples = prepared.train, prepared.validation, prepared.test
    scorers = [sample and Scorer(sample.rows) for sample in samples]
    twins: dict[Sample, TrialResult] = {}
    family = None
    for recipe in recipes:
        if family != (family := recipe.family):
            twins.clear()
        rows, start = prepared.training_rows(recipe), working_seconds()
        try:
            given = TrainingInput(recipe, rows, prepared.validation, prepared.seed(recipe), halt, keep_large)
            result = twins[rows] = replace(twins[rows]) if rows in twins else _trial(given, prepared, scorers)
        except Exception as error:
            result = TrialResult.failure(
                str(error) if isinstance(error, TrainingError) else f"{type(error).__name__}: {error}"
            )
        if halt[0]:
            return
        result.seconds = round(working_seconds() - start, 6)
        yield result


def _trial(given: TrainingInput, prepared: PreparedSplit, scorers: Any) -> TrialResult:
    samples: Any = prepared.train, prepared.validation, prepared.test
    fit = ENGINES[given.recipe.algorithm].train(given)
    scores = [sample and fit.score(sample) for sample in samples]
    train, validation, test = (scorer and scorer.take(part) for scorer, part in zip(scorers, scores, strict=True))
    [train_auc], [auc, pauc, specificity] = train.ranking_figures(1), test.ranking_figures(3)
    [validation_auc] = validation.ranking_figures(1) if validation else [None]
    if -np.inf in (train_auc, validation_auc, auc):
        raise TrainingError("some scores are not finite. Scale the inputs, or lower learning_rate, step or init_range.")
    calibration = link = (validation or train).calibration()
    if fit.log_odds_per_score is not None:
        link = np.array([[fit.log_odds_per_score, 0.0]] * len(calibration))
    given_as = given.recipe.flat() if fit.resolved else {}
    return TrialResult(
        "ok", "", fit.evaluations, fit.train_error, train_auc, validation_auc, auc, pauc, specificity, test.brier(link),
        resolved={name: value for name, value in fit.resolved.items() if given_as[name] is None},
        warning=fit.warning,
        predictor=fit.predictor,
        features=None if fit.used_inputs is None else np.unique(prepared.preparation.source_features[fit.used_inputs]),
        links=np.concatenate([link, calibration], axis=1),
        validation_scores=None if scores[1] is None else scores[1].copy(),
        test_scores=scores[2].copy(),
    )  # fmt: skip
