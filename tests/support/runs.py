"""Runs with chosen results, so that each table has a known right answer."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions
from biomedpy.store.records import Axes, DatasetRecord, Provenance

_USUAL_RESULTS = {
    "split": "",
    "status": "ok",
    "message": "",
    "train_rows": 70,
    "test_rows": 30,
    "train_auc": 0.9,
    "validation_auc": np.nan,
    "test_brier": 0.2,
}


def note_codes(table):
    return [note.code for note in table.attrs["notes"]]


def _combinations(axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _datasets(study, classes):
    simulation = {name: study[name] for name in ("features", "correlated") if name in study}
    return [
        DatasetRecord(
            name,
            settings,
            fingerprint="",
            classes=list(classes),
            counts=[50 for _ in classes],
            features=[],
            options={},
            grouped=False,
            simulated=name == "gaussian",
            notes=[],
        )
        for name in study["dataset"]
        for settings in _combinations(simulation)
    ]


class MadeRun:
    """Stands for a StoredRun. `results_of` gives a trial's test AUC, or a dict of its results and its `held` rows."""

    folder = Path("made")
    notes = ()
    small_sites = ()

    def __init__(self, results_of, study, engines, repeats=1, folds=None, classes=("no", "yes"), **fixed):
        study = {"dataset": ["a"]} | study
        if folds:
            fixed["folds"] = folds
        elif "train_size" not in study | fixed:
            fixed.setdefault("test_fraction", 0.3)
        splits = _combinations({"repeat": range(1, repeats + 1), "fold": range(1, folds + 1) if folds else [np.nan]})

        rows = []
        self.held = {}
        for engine, axes in engines.items():
            for settings, split in product(_combinations(study | axes), splits):
                settings = settings | {"engine": engine}
                row = {"trial": f"t{len(rows)}", "configuration": str(settings), "algorithm": engine}
                row |= _USUAL_RESULTS | split | fixed | settings
                results = results_of(row)
                row |= results if isinstance(results, dict) else {"test_auc": results}
                row.setdefault("test_pauc", row["test_auc"] / 2)
                self.held[row["trial"]] = row.pop("held", None)
                rows.append(row)

        self.results = pd.DataFrame(rows)
        self.axes = Axes(tuple(study), {engine: tuple(axes) for engine, axes in engines.items()})
        failed = int((self.results["status"] != "ok").sum())
        self.counts = {"trials": len(rows), "done": len(rows) - failed, "failed": failed}
        self.provenance = Provenance("made", 0, "", {}, _datasets(study, classes))

    def trials(self, ids):
        return [SimpleNamespace(test=self.held[trial], predictor=None) for trial in ids]

    def distinct_settings(self, names):
        return []

    def dropped(self, splits):
        return []


@pytest.fixture
def made():
    return MadeRun


@pytest.fixture
def tested():
    def results(rows, labels, scores, groups=None):
        """A trial's results from its test rows, for two classes."""
        scores = np.asarray(scores, np.float32)
        differences = scores[labels == 1, None] - scores[labels == 0]
        held = Predictions(rows + 1, Classes(labels, ("0", "1")), groups, scores[:, None], np.array([[1.0, 0.0]]))
        return {"test_auc": (np.sign(differences).mean() + 1) / 2, "test_rows": len(rows), "held": held}

    return results
