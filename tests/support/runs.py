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


class MadeRun:
    """Stands for a StoredRun. `outcome` gives a trial's test AUC, or a dict of its results and its `held` rows."""

    folder = Path("made")

    def __init__(self, outcome, study, engines, repeats=1, folds=None, classes=("no", "yes"), **fixed):
        study = {"dataset": ["a"]} | study
        fixed = ({"folds": folds} if folds else {} if "train_size" in study | fixed else {"test_fraction": 0.3}) | fixed
        rows, self.held = [], {}
        for engine, axes in engines.items():
            for values in product(*(study | axes).values()):
                settings = dict(zip(study | axes, values, strict=True)) | {"engine": engine}
                for repeat, fold in product(range(1, repeats + 1), range(1, folds + 1) if folds else [np.nan]):
                    row = {"trial": f"t{len(rows)}", "split": "", "configuration": str(settings), "algorithm": engine}
                    row |= {
                        "status": "ok",
                        "message": "",
                        "train_rows": 70,
                        "test_rows": 30,
                        "train_auc": 0.9,
                        "test_brier": 0.2,
                    }
                    row |= {"validation_auc": np.nan, "repeat": repeat, "fold": fold} | fixed | settings
                    result = outcome(row)
                    row |= result if isinstance(result, dict) else {"test_auc": result}
                    self.held[row["trial"]] = row.pop("held", None)
                    rows.append({"test_pauc": row["test_auc"] / 2} | row)
        self.results = pd.DataFrame(rows)
        self.axes = Axes(tuple(study), {engine: tuple(axes) for engine, axes in engines.items()})
        failed = int((self.results["status"] != "ok").sum())
        self.counts = {"trials": len(rows), "done": len(rows) - failed, "failed": failed}
        simulation = {name: study[name] for name in ("features", "correlated") if name in study}
        records = [
            DatasetRecord(
                name,
                dict(zip(simulation, values, strict=True)),
                "",
                list(classes),
                [],
                [],
                {},
                False,
                name == "gaussian",
                [],
            )
            for name in study["dataset"]
            for values in product(*simulation.values())
        ]
        self.provenance = Provenance("made", 0, "", {}, records)

    def trials(self, ids):
        return [SimpleNamespace(test=self.held[trial], predictor=None) for trial in ids]

    notes = ()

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
        gaps = scores[labels == 1, None] - scores[labels == 0]
        held = Predictions(rows + 1, Classes(labels, ("0", "1")), groups, scores[:, None], np.array([[1.0, 0.0]]))
        return {"test_auc": (np.sign(gaps).mean() + 1) / 2, "test_rows": len(rows), "held": held}

    return results
