"""How often `tuned` finds a difference where there is none, and how far each way of choosing flatters a search.

python benchmarks/null_studies.py [STUDIES]

Two sets of columns are equally informative, so neither is truly better. On each, six networks are tuned.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from biomedpy.api.run_tables import table
from biomedpy.execution.cluster import connections as clusters
from biomedpy.execution.runner import trained
from biomedpy.exploration.reader import read_plan
from biomedpy.store.reader import StoredRun

PATIENTS = 120
COLUMNS = ["a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4"]
NETWORKS = {"optimizer": "adam", "epochs": [5, 40], "learning_rate": [0.01, 0.1, 0.5]}
DESIGNS = {
    "inner folds": {"folds": 5, "repeats": 2, "inner_folds": 3},
    "other folds": {"folds": 5, "repeats": 2},
    "other half": {"test_fraction": 0.3, "repeats": 10},
}
CASES = {
    "noise": {"signal": 0, "visits": 1},
    "signal": {"signal": 0.5, "visits": 1},
    "noise, grouped": {"signal": 0, "visits": 3},
}


def dataset(seed, signal, visits):
    """Each patient has `visits` rows that are nearly alike."""
    random = np.random.default_rng(seed)
    labels = np.random.default_rng(seed + 10**6).permutation(PATIENTS) % 2
    of_patients = random.normal(size=(PATIENTS, len(COLUMNS))) + signal * labels[:, None]
    patient = np.repeat(np.arange(PATIENTS), visits)
    values = of_patients[patient] + random.normal(0, 0.3, (len(patient), len(COLUMNS)))
    frame = pd.DataFrame(values, columns=COLUMNS).assign(y=labels[patient], patient=patient)
    role_of_patient = "group" if visits > 1 else "ignore"
    return {"name": f"s{seed}", "file": frame, "label": "y", role_of_patient: "patient"}


def measure(studies, signal, visits):
    """A row for each design. Each study is a dataset of one run."""
    exploration = {
        "datasets": [dataset(seed, signal, visits) for seed in range(studies)],
        "prepare": {"columns": {"a": "a*", "b": "b*"}},
        "network": {"neurons": 4},
        "engines": {"ffbp": NETWORKS},
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, split in DESIGNS.items():
            with trained(read_plan(exploration | {"split": split}), Path(folder), clusters.local(None), False):
                run = StoredRun(folder)
                tuned = table(run, "tuned")
            tuned_aucs = (tuned["candidate_test_auc"] + tuned["baseline_test_auc"]) / 2
            mean_aucs = run.results.groupby(["dataset", "columns", "configuration"])["test_auc"].mean()
            yield {
                "chosen_on": name,
                "found": (tuned["p_unadjusted"] < 0.05).mean(),
                "tuned_auc": tuned_aucs.mean(),
                "error": tuned_aucs.sem(),
                "winners_auc": mean_aucs.groupby(["dataset", "columns"]).max().mean(),
            }


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for name, case in CASES.items():
        rows = pd.DataFrame(measure(studies, **case))
        print(name, rows.round(4).to_string(index=False), sep="\n", flush=True)
