"""What our scikit-learn classifiers share: reading X and y, checking new cases, predicting and saving."""

import io
import os
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.outputs import writing
from biomedpy._utils.text import counted
from biomedpy.api.estimator_table import read_estimator_table
from biomedpy.api.estimator_warnings import share_with_clone, start_afresh, tell
from biomedpy.data.cases.encoding import Cases
from biomedpy.data.formats.frame import spell
from biomedpy.data.table import Table
from biomedpy.ensemble.pool import CandidatePool
from biomedpy.ensemble.selection import choose, plain_mean
from biomedpy.errors import InputError
from biomedpy.exploration.plan import Plan
from biomedpy.model.classifier import Classifier, for_every_class
from biomedpy.model.explanation import EnsembleExplanation, with_actions
from biomedpy.model.file import read_archive, write_model
from biomedpy.outcomes.classes import Classes

_LARGEST = 1e30  # as in a table's file
_NUMERIC_KINDS = "iufb"  # of numpy's types

# Checking new cases costs more than scoring them. Numbers are spared it when too few for a cohort, or very wide.
_FEWEST_CHECKED_ROWS = 10
_MOST_CHECKED_COLUMNS = 200

_OWN_FOLDS_ONLY = Note(
    "ungrouped-outer-folds",
    "Rows are not independent. A cross-validation or a search around this estimator must group them too, or its "
    "scores will be too high. Give `groups` to it, with a splitter such as StratifiedGroupKFold.",
)


class TableEstimator(ClassifierMixin, BaseEstimator):
    random_state: Any
    trust: Any
    _classifier: Classifier
    _columns: list[int]  # the places in X of the classifier's features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        share_with_clone(self, clone)
        return clone

    def _table(self, X: Any, y: Any, groups: Any = None) -> Table:
        """Checks the arguments of `fit`, and sets `classes_` and the records of the columns."""
        frame = pd.DataFrame(self._checked(X, is_training=True), copy=False)
        if not self._has_column_names():
            frame = frame.set_axis([""] * frame.shape[1], axis=1)
        label = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) and y.name.isidentifier() else "y"
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(frame, y, groups)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds one class, and a classifier needs two or more.")
        outcome = Classes(labels.astype(np.int32), tuple(map(spell, self.classes_.tolist())))
        codes = None if groups is None else _group_codes(groups)
        table, self._columns = read_estimator_table(frame, outcome, label, codes, self.trust)
        if groups is None and table.groups is not None:
            return replace(table, notes=(*table.notes, _OWN_FOLDS_ONLY))
        return table

    def _keep(self, classifier: Classifier, table: Table, notes: list[Note]) -> None:
        """Ends a fit. `notes` are those beyond the table's."""
        explanation = classifier.explanation or EnsembleExplanation.of(classifier.members)
        classifier = replace(classifier, explanation=with_actions(explanation, table.notes))
        options = table.options.given() if table.options else {}
        self._classifier = classifier.remembering(table).reading_like(options)
        start_afresh(self)
        tell(self, [*notes, *table.notes], doubted_from=Severity.WARNING)

    def _checked(self, X: Any, is_training: bool) -> pd.DataFrame | Floats:
        """A frame if X may hold categories, and otherwise its numbers."""
        if isinstance(X, pd.DataFrame):
            checked = X.reset_index(drop=True)  # the table reader takes a named index for a column
        else:
            # Without the type, numpy would make text of the numbers in a list that also has text.
            array = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            checked = check_array(array, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=is_training, skip_check_array=True)

        is_numeric_array = isinstance(checked, np.ndarray) and checked.dtype.kind in _NUMERIC_KINDS
        if is_numeric_array and (is_training or not self._has_categories()):
            return _checked_numbers(checked)
        return pd.DataFrame(checked)

    def _has_categories(self) -> bool:
        return any(feature.levels is not None for feature in self._classifier.features)

    def _has_column_names(self) -> bool:
        return hasattr(self, "feature_names_in_")

    def _seed(self) -> int:
        random = check_random_state(self.random_state)
        if isinstance(self.random_state, Integral):  # as it is, to give the model of `biomedpy fit --seed`
            return int(self.random_state)
        return int(random.randint(2**31 - 1))

    def _train(self, plan: Plan, threads: int) -> Classifier:
        pool = CandidatePool.in_memory(plan, threads)
        configurations = np.arange(plan.recipe_count)
        if len(pool.repeats) > 1:
            choice = choose(pool.tests, pool.distinct(configurations), families=pool.families)
        else:  # without folds, no held-out row can choose
            choice = plain_mean(configurations, len(self.classes_))
        return pool.classifier(choice)

    def _values(self, X: Any) -> Floats:
        """Of new cases. Every row gets them, even one that a saved model would leave without a risk."""
        check_is_fitted(self)
        X = self._checked(X, is_training=False)
        if isinstance(X, np.ndarray) and (len(X) < _FEWEST_CHECKED_ROWS or X.shape[1] > _MOST_CHECKED_COLUMNS):
            return X[:, self._columns]
        names = [feature.name for feature in self._classifier.features]
        frame = pd.DataFrame(X, copy=False).iloc[:, self._columns].set_axis(names, axis=1)
        cases = self._classifier.cases(self._classifier.read(frame))
        notes = cases.notes if cases.scorable.all() else [*cases.notes, _unscorable_note(cases)]
        tell(self, notes, doubted_from=Severity.REFUSAL)  # a few cases beyond the training range are weak evidence
        return cases.values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_classifier")

    def __getstate__(self) -> dict[str, Any]:
        """A fitted estimator travels as its model file, which every later release opens."""
        state = dict(super().__getstate__())
        if "_classifier" in state:
            file = io.BytesIO()
            write_model(self._classifier, file)
            state["_classifier"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_classifier" in state:
            state = state | {"_classifier": read_archive(io.BytesIO(state["_classifier"]), "the pickled estimator")}
            state.setdefault("_columns", list(range(state["n_features_in_"])))  # an earlier release used them all
        super().__setstate__({"trust": None} | state)

    def decision_function(self, X: Any) -> Floats:
        """Scores that keep their order where probabilities round to 1.

        Args:
            X: New cases, with the columns of training.

        Returns:
            Each case's log-odds of the second class. For several classes, a log-probability of each.

        Example:
            >>> import biomedpy
            >>> X, y = [[0.1], [0.3], [0.2], [0.8], [0.9], [0.7]], ["well"] * 3 + ["ill"] * 3
            >>> fitted = biomedpy.NetworkClassifier("ffbp", random_state=0).fit(X, y)
            >>> (fitted.decision_function([[0.0], [1.0]]) > 0).tolist()
            [True, False]
        """
        values = self._values(X)
        if len(self.classes_) > 2:
            return np.log(self._classifier.probabilities(values))
        return self._classifier.log_odds(values)[:, 0]

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities.

        Args:
            X: New cases, with the columns of training.

        Returns:
            A row for each case, and a column for each of `classes_`.

        Example:
            >>> import biomedpy
            >>> X, y = [[0.1], [0.3], [0.2], [0.8], [0.9], [0.7]], ["well"] * 3 + ["ill"] * 3
            >>> fitted = biomedpy.NetworkClassifier("ffbp", random_state=0).fit(X, y)
            >>> fitted.predict_proba([[1.0]]).round().tolist()
            [[1.0, 0.0]]
        """
        values = self._values(X)
        return for_every_class(self._classifier.probabilities(values))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class, as scikit-learn expects. Its TunedThresholdClassifierCV chooses another threshold.

        Args:
            X: New cases, with the columns of training.

        Returns:
            One of `classes_` for each case.

        Example:
            >>> import biomedpy
            >>> X, y = [[0.1], [0.3], [0.2], [0.8], [0.9], [0.7]], ["well"] * 3 + ["ill"] * 3
            >>> fitted = biomedpy.NetworkClassifier("ffbp", random_state=0).fit(X, y)
            >>> fitted.predict([[0.0], [1.0]]).tolist()
            ['well', 'ill']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file that predicts as this does, for `load_model`, `biomedpy predict` and `export`.

        Args:
            path: The file, which is replaced if it exists. The loaded model gives its labels as text.

        Example:
            >>> import biomedpy
            >>> X, y = [[0.1], [0.3], [0.2], [0.8], [0.9], [0.7]], ["well"] * 3 + ["ill"] * 3
            >>> fitted = biomedpy.NetworkClassifier("ffbp", random_state=0).fit(X, y)
            >>> fitted.save("small.model")
            >>> biomedpy.load_model("small.model").classes
            ('ill', 'well')
        """
        check_is_fitted(self)
        threshold = 0.5 if len(self.classes_) == 2 else None
        classifier = replace(self._classifier, threshold=threshold).reading_like({"header": self._has_column_names()})
        with writing(Path(path)) as partial:
            write_model(classifier, partial)


def _checked_numbers(array: NDArray[Any]) -> Floats:
    values = check_array(array, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
    if (np.abs(values) > _LARGEST).any():
        raise InputError(f"X has a value beyond the limit of {_LARGEST:g}. Correct it, or make it NaN.")
    return values


def _unscorable_note(cases: Cases) -> Note:
    reasons = cases.reasons[~cases.scorable]
    text = f"A saved model would give no risk to {counted(len(reasons), 'row')}. For the first, {reasons[0]}."
    return Note("unscorable-rows", text, Severity.REFUSAL)


def _group_codes(groups: Any) -> NDArray[np.int32]:
    codes, _ = pd.factorize(column_or_1d(groups), sort=True)
    if codes.min() < 0:
        raise InputError("groups has a missing value. Fill in whose row that is.")
    return codes.astype(np.int32)
