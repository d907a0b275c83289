"""A run holds no copy of its table, and no trees. With the table, they are grown again."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from biomedpy.data.bundled import BUNDLED, load_bundled
from biomedpy.data.cells.cells import Source
from biomedpy.data.dataset import Dataset
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.table import Table
from biomedpy.errors import InputError, RunError
from biomedpy.execution.prepared import PreparedSplit
from biomedpy.execution.trials import train_recipes
from biomedpy.predictors import Predictor
from biomedpy.resampling.designs import Design
from biomedpy.resampling.splits import Split
from biomedpy.store.records import DatasetRecord, Trial

logger = logging.getLogger("biomedpy")


def trained_on(record: DatasetRecord, source: Source | None) -> Table | None:
    """The dataset's table, if `source` or a bundled set is that."""
    table = None
    if record.name in BUNDLED and (
        source is None or (isinstance(source, str | os.PathLike) and str(source) == record.name)
    ):
        table = load_bundled(record.name)
    if source is not None and record.options and not _is_same(record, table):
        test_file = next((file for file in record.files[1:] if Path(file).is_file()), None)
        table = load_table(source, TableOptions.of(**record.options), test_file)
    if _is_same(record, table):
        return table
    if source is not None:
        raise InputError(
            f"{table.source if table else '`table`'}: this is not the table that {record.name} was trained and tested "
            "on, or it has changed since. Give that file, or leave out `table`."
        )
    return None


def _is_same(record: DatasetRecord, table: Table | None) -> bool:
    return table is not None and Dataset(record.name, table).fingerprint == record.fingerprint


class Refitter:
    """Gives a trial the predictor that its run did not keep."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._fitted: dict[tuple[Split, str], Predictor | None] = {}

    def __call__(self, trial: Trial) -> Trial:
        if trial.predictor:
            return trial
        settings = trial.split
        split = Split(settings["seed"], Design.of(settings), settings["repeat"], settings["fold"])
        if (key := (split, repr(trial.recipe))) not in self._fitted:
            if not self._fitted:
                logger.info("Fitting the chosen members again, as the run did not keep them.")
            prepared = PreparedSplit(self._dataset, split, trial.recipe.prepare)
            [result] = train_recipes(prepared, [trial.recipe], np.zeros(1, np.int32), keep_large=True)
            again, stored = result.test_scores, trial.test
            if again is None or stored is None:
                raise RunError(f"{trial.recipe.label} could not be fitted again: {result.message}")
            # Otherwise the estimate would be of other models than those saved.
            if not np.allclose(np.sort(again), np.sort(stored.scores.T), rtol=1e-3, atol=1e-3):
                raise InputError(
                    f"{trial.recipe.label} no longer gives the scores that the run holds, as when a library's version "
                    "has changed. Explore again into a new folder, or choose another `engine`."
                )
            self._fitted[key] = result.predictor
        return replace(trial, predictor=self._fitted[key])
