"""The folds that judge an equation whose missing values are imputed.

A trial fills its training rows with medians, and makes a level of a missing category. That is another model, which can
learn from a value's being missing. So each fold is judged by the saved model's procedure, on its training rows alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from biomedpy._utils.arrays import Indices
from biomedpy.data.table import Table
from biomedpy.engines.libraries import one_thread
from biomedpy.ensemble.equations.final_fit import Coefficients, member_of
from biomedpy.ensemble.equations.incomplete import imputed_values
from biomedpy.ensemble.equations.inputs import Inputs
from biomedpy.model.member import Member
from biomedpy.stats.imputation import imputation_count
from biomedpy.stats.newton import fit_logistic
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import Trial

_FEWER_IMPUTATIONS = 4  # times fewer than the equation's own, since a fold needs no intervals


class ImputedFolds(StoredRun):
    """A run of `logreg` on this table, whose trials have the imputed equation's predictor and scores."""

    def __init__(self, folder: str | Path, table: Table, seed: int) -> None:
        super().__init__(folder)
        self._table = table
        self._seed = seed
        self._imputed: dict[str, Trial] = {}

    def trials(self, ids: Sequence[str]) -> Iterator[Trial | None]:
        for trial_id, trial in zip(ids, super().trials(ids), strict=True):
            if trial and trial_id not in self._imputed:
                self._imputed[trial_id] = self._with_imputation(trial)
            yield self._imputed.get(trial_id)

    def _with_imputation(self, trial: Trial) -> Trial:
        assert trial.test
        tested = self._table.row_numbers.searchsorted(trial.test.rows)
        seed = [self._seed, trial.split["repeat"], trial.split["fold"]]
        member = fold_member(self._table, np.setdiff1d(self._table.rows, tested), seed)
        scores = member.predictor.scores(member.preparation.apply(self._table.values[tested]))
        test = replace(trial.test, scores=scores.astype(np.float32))
        return replace(trial, test=test, preparation=lambda: member.preparation, predictor=member.predictor)


@one_thread()
def fold_member(table: Table, rows: Indices, seed: Sequence[int]) -> Member:
    """The mean of the imputed copies' equations. Unlike the final fit, it refuses no separation or collinearity."""
    training = table.of_rows(rows, None if table.groups is None else table.groups[rows])
    is_unknown = np.isnan(training.values).all(axis=0)
    training = replace(training, values=np.where(is_unknown, 0, training.values))  # a constant, which gets no slope
    inputs = Inputs(training, missing_as_level=False)
    fitted = np.setdiff1d(np.arange(len(inputs)), [places[0] for places in inputs.categories])

    fits = []
    for values in imputed_values(training, imputation_count(table.values) // _FEWER_IMPUTATIONS, seed):
        design = np.column_stack([np.ones(len(values)), inputs.preparation.apply(values)[:, fitted]])
        fits.append(fit_logistic(design, training.labels).coefficients)
    scaled = np.mean(fits, axis=0)

    slopes = np.zeros((len(inputs), scaled.shape[1]))
    slopes[fitted] = scaled[1:] / inputs.spread[fitted, None]
    return member_of(inputs, Coefficients(scaled[0] - inputs.center @ slopes, slopes))
