"""A split's rows after one preparation: what an engine learns from, and what it is judged on."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.dataset import Dataset
from biomedpy.data.table import Table
from biomedpy.engines import traits
from biomedpy.engines.base import Sample
from biomedpy.outcomes.classes import Classes
from biomedpy.predictors.trees import Trees
from biomedpy.prepare.balancing import oversampling_weights, undersampled_rows
from biomedpy.prepare.preparation import Preparation, fit_preparation
from biomedpy.prepare.safe_scaling import Groups, binned
from biomedpy.recipe import Prepare, Recipe
from biomedpy.resampling.splits import Part, Split
from biomedpy.store.records import HeldOutRows


class PreparedPart:
    """The training, the validation or the test rows, sorted by stratum."""

    def __init__(self, part: Part, table: Table | None, preparation: Preparation) -> None:
        self.outcome = part.outcome
        if table is None or part.indices is None:
            self.rows = HeldOutRows(np.arange(1, len(part.outcome) + 1, dtype=np.int32), part.outcome, None)
            self.unrounded = partial(_simulated_inputs, preparation, part.values)
        else:
            self.rows = HeldOutRows(table.row_numbers[part.indices], part.outcome, _groups_of(part, table))
            self.unrounded = partial(_table_inputs, preparation, table, part.indices)
        self.sample = self._as_classes(preparation.apply(part.values))

    def _as_classes(self, inputs: Floats) -> Sample:
        outcome, groups = self.outcome, self.rows.groups
        if isinstance(outcome, Classes):  # they are sorted already, and a second copy would double the memory held
            return Sample(inputs.astype(np.float32), outcome.labels, len(outcome.classes), None, groups, self.unrounded)
        derived = outcome.training_rows(inputs)
        by_class = derived.labels.argsort(kind="stable")
        if groups is None:  # the rows that are made from one patient's belong together
            groups = self.rows.numbers
        sample = sample_of(derived.inputs[by_class], derived.labels[by_class], derived.class_count)
        return replace(sample, groups=groups[derived.source_rows[by_class]])


def _groups_of(part: Part, table: Table | None) -> Groups:
    return None if table is None or table.groups is None else table.groups[part.indices]


def sample_of(inputs: Floats, labels: np.ndarray, classes: int) -> Sample:
    return Sample(inputs.astype(np.float32), labels, classes, unrounded=lambda: (inputs, np.arange(len(inputs))))


def _table_inputs(preparation: Preparation, table: Table, indices: Indices) -> tuple[Floats, Indices]:
    return preparation.apply(table.values[indices]), np.argsort(indices)


def _simulated_inputs(preparation: Preparation, values: Floats) -> tuple[Floats, Indices]:
    """Simulated rows have no order of their own."""
    return preparation.apply(values), np.random.default_rng(0).permutation(len(values))


class PreparedSplit:
    """Threads may share it."""

    def __init__(self, dataset: Dataset, split: Split, prepare: Prepare) -> None:
        self.dataset = dataset
        self.split = split
        train, validation, test = split.parts(dataset)
        self._is_exact = dataset.revision == 0
        groups = _groups_of(train, dataset.table)
        strata = train.outcome.strata
        self.preparation = fit_preparation(dataset.features, train.values, strata, prepare, groups, self._is_exact)
        parts = {"train": train, "validation": validation, "test": test}
        self.parts = {
            name: PreparedPart(part, dataset.table, self.preparation)
            for name, part in parts.items()
            if part is not None
        }
        self.train = self.parts["train"].sample
        self.validation = self.parts["validation"].sample if validation else None
        self._seeds: dict[Any, int] = {}
        self._binned: dict[Sample, Sample] = {}

    def held_out_rows(self, part: str) -> HeldOutRows | None:
        """None also for simulated rows, which can be drawn again."""
        if part not in self.parts or self.dataset.table is None:
            return None
        return self.parts[part].rows

    @cached_property
    def _is_balanced(self) -> bool:
        return bool(np.ptp(np.bincount(self.train.labels, minlength=self.train.classes)) == 0)

    @cached_property
    def _oversampled(self) -> Sample:
        return replace(self.train, class_weights=oversampling_weights(self.train.labels))

    @cached_property
    def _undersampled(self) -> Sample:
        random = np.random.default_rng(self.split.stream(self.dataset, "undersample"))
        return self.train.taken(undersampled_rows(self.train.labels, random))

    def training_rows(self, recipe: Recipe) -> Sample:
        """The same object for twins: recipes that differ only in a balancing that changes nothing."""
        rows = self._balanced(recipe)
        if self._is_exact or traits(recipe).predictor != Trees.kind:
            return rows
        if rows not in self._binned:
            self._binned[rows] = replace(rows, inputs=binned(rows.inputs, rows.groups), unrounded=None)
        return self._binned[rows]

    def _balanced(self, recipe: Recipe) -> Sample:
        if recipe.balance == "none" or self._is_balanced:
            return self.train
        if recipe.balance == "undersample":
            return self._undersampled
        if self.train.classes == 2 and traits(recipe).ignores_class_weights:
            return self.train
        return self._oversampled

    def seed(self, recipe: Recipe) -> int:
        """From the split and the topology alone, so that the two trials of a pair start and search alike."""
        topology = recipe.network.sizes(0, self.train.classes)[1:] if recipe.network else ()
        if topology not in self._seeds:
            self._seeds[topology] = self.split.stream(self.dataset, "search", topology)
        return self._seeds[topology]
