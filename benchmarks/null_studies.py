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

NETWORKS = {"optimizer": "adam", "epochs": [5, 40], "learning_rate": [0.01, 0.1, 0.5]}
DESIGNS = {
    "inner folds": {"folds": 5, "repeats": 2, "inner_folds": 3},
    "other folds": {"folds": 5, "repeats": 2},
    "other half": {"test_fraction": 0.3, "repeats": 10},
}


def patients(seed, signal, visits):
    """120 of them, each with `visits` rows that are nearly alike."""
    random, labels = np.random.default_rng(seed), np.random.default_rng(seed + 10**6).permutation(120) % 2
    values = np.repeat(random.normal(size=(120, 8)) + signal * labels[:, None], visits, axis=0)
    frame = pd.DataFrame(values + random.normal(0, 0.3, values.shape), columns=[a + b for a in "ab" for b in "1234"])
    frame = frame.assign(y=np.repeat(labels, visits), patient=np.repeat(np.arange(120), visits))
    return {"name": f"s{seed}", "file": frame, "label": "y", "group" if visits > 1 else "ignore": "patient"}


def measure(studies, signal, visits, designs=DESIGNS):
    study = {"datasets": [patients(seed, signal, visits) for seed in range(studies)], "engines": {"ffbp": NETWORKS}}
    study |= {"prepare": {"columns": {"a": "a*", "b": "b*"}}, "network": {"neurons": 4}}
    with tempfile.TemporaryDirectory() as folder:
        for name, split in designs.items():
            with trained(read_plan(study | {"split": split}), Path(folder), clusters.local(None), False):
                rows = table(run := StoredRun(folder), "tuned")
            areas = (rows["candidate_test_auc"] + rows["baseline_test_auc"]) / 2
            means = run.results.groupby(["dataset", "columns", "configuration"])["test_auc"].mean()
            yield {
                "chosen_on": name,
                "found": (rows["p_unadjusted"] < 0.05).mean(),
                "tuned_auc": areas.mean(),
                "error": areas.sem(),
                "winners_auc": means.groupby(["dataset", "columns"]).max().mean(),
            }


if __name__ == "__main__":
    for case, arguments in {"noise": (0, 1), "signal": (0.5, 1), "noise, grouped": (0, 3)}.items():
        found = pd.DataFrame(measure(int(sys.argv[1]) if sys.argv[1:] else 200, *arguments))
        print(case, found.round(4).to_string(index=False), sep="\n", flush=True)
