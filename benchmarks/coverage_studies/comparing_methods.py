"""The tables `tuned`, `best`, `sites` and `features` of a run.

A method is a set of normal columns under a linear model. The sets `a` and `b` are equally good, so a difference between
them is a false alarm. The set `c`, where there is one, is better, and gives the power.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .harness import ALPHA, Row, explored, generators, interval_row, rejection_row

COLUMNS = 4  # of a set
CHANCE = 0.5
VISIT_DEVIATION = 0.3  # between one patient's rows
METRICS = {"test_auc": "AUC", "test_pauc": "partial AUC", "test_brier": "Brier score"}
NETWORKS = {"ffbp": {"optimizer": "adam", "epochs": [5, 40], "learning_rate": [0.01, 0.1, 0.5]}}


class Comparison(NamedTuple):
    split: dict
    auc: float = CHANCE  # of the sets a and b, with their true coefficients
    better_auc: float | None = None  # of the set c
    sites: tuple[int, ...] = (150,)  # the patients of each
    shares: tuple[float, ...] = (0.5, 0.5)  # of the classes
    visits: int = 1
    tuned: bool = False  # six networks on each set, in place of logistic regression

    def __call__(self, studies):
        datasets = [self.dataset(random) for random in generators(self, studies)]
        sections = {"engines": NETWORKS, "network": {"neurons": 4}} if self.tuned else {"engines": "logreg"}
        columns = {name: f"{name}*" for name in self.aucs}
        with explored(datasets, split=self.split, prepare={"columns": columns}, **sections) as run:
            for metric, label in METRICS.items():
                yield self.difference_row(run.table("tuned", metric=metric), label)
            yield from self.estimate_rows(run)

    @property
    def aucs(self):
        equals = {"a": self.auc, "b": self.auc}
        return equals if self.better_auc is None else equals | {"c": self.better_auc}

    def dataset(self, random):
        patients = sum(self.sites)
        labels = random.permutation(np.searchsorted(np.cumsum(self.shares), (np.arange(patients) + 0.5) / patients))
        patient = np.repeat(np.arange(patients), self.visits)
        if len(self.shares) == 2:
            directions = np.outer(labels, np.ones(COLUMNS)) / np.sqrt(COLUMNS)
        else:
            directions = np.eye(COLUMNS)[labels] / np.sqrt(2)  # any two classes are one apart

        frame = pd.DataFrame({"y": labels[patient]})
        for name, auc in self.aucs.items():
            values = random.normal(np.sqrt(2) * ndtri(auc) * directions)[patient]
            if self.visits > 1:
                values = random.normal(values, VISIT_DEVIATION)
            frame[[f"{name}{number}" for number in range(COLUMNS)]] = values

        dataset = {"file": frame, "label": "y"}
        if self.visits > 1:
            frame["patient"] = patient
            dataset["group"] = "patient"
        if len(self.sites) > 1:
            frame["site"] = np.repeat(np.arange(len(self.sites)), self.sites)[patient]
            dataset["site"] = "site"
        return dataset

    def difference_row(self, tuned, label):
        null, effect = (tuned[tuned["candidate"] == name] for name in "bc")
        p_values_of_effect = None if effect.empty else effect["p_unadjusted"]
        widths = null["ci_high"] - null["ci_low"]
        return rejection_row(f"`tuned`: {label}", null["p_unadjusted"], widths, p_values_of_effect)

    def estimate_rows(self, run):
        """With a signal, the truth is the mean AUC over all studies, which is what a new study can expect."""
        of_equals = run.results[run.results["columns"] != "c"]
        truth = CHANCE if self.auc == CHANCE else of_equals["test_auc"].mean()
        if len(self.sites) > 1:
            pooled = run.table("sites").query("site == 'all' and columns != 'c'")
            yield interval_row("`sites`: pooled AUC", truth, pooled["test_auc"], pooled["ci_low"], pooled["ci_high"])
        elif "folds" in self.split and self.better_auc is None:
            best = run.table("best").query("rank == 1")
            limits = best["corrected_low"], best["corrected_high"]
            yield interval_row("`best`: corrected AUC", truth, best["corrected"], *limits)
        if self.tuned and self.auc == CHANCE:
            aucs = run.table("choices")["test_auc"]
            yield Row("`choices`: mean AUC", run.results["dataset"].nunique(), bias=aucs.mean() - truth)


class Screening(NamedTuple):
    """Columns of noise, of which each split keeps some. A false alarm is any feature that `chance` singles out."""

    split: dict
    columns: int = 200
    kept: int = 10
    rows: int = 100

    def __call__(self, studies):
        datasets = []
        for random in generators(self, studies):
            frame = pd.DataFrame(random.normal(size=(self.rows, self.columns))).add_prefix("x")
            datasets.append({"file": frame.assign(y=random.permutation(self.rows) % 2), "label": "y"})
        with explored(datasets, split=self.split, prepare={"screen": self.kept}, engines="logreg") as run:
            lowest = run.table("features").groupby("dataset")["chance"].min()
        yield Row("`features`: chance", len(lowest), false_alarms=(lowest < ALPHA).mean())


FOLDS = {"folds": 5, "repeats": 2}
MANY_FOLDS = {"folds": 10, "repeats": 10}
HOLD_OUTS = {"test_fraction": 0.3, "repeats": 20}
BY_SITE = {"folds": "sites"}
TEN_SITES = (40,) * 10
UNEQUAL_SITES = (200, 60, 40, 30, 20, 14, 12, 12, 12)

DESIGNS = {
    "folds-noise": Comparison(FOLDS),
    "folds-signal": Comparison(FOLDS, 0.68, 0.8),
    "many-folds-noise": Comparison(MANY_FOLDS),
    "many-folds-weak": Comparison(MANY_FOLDS, 0.63),
    "hold-outs-noise": Comparison(HOLD_OUTS),
    "hold-outs-signal": Comparison(HOLD_OUTS, 0.68, 0.8),
    "sites-noise": Comparison(BY_SITE, sites=TEN_SITES),
    "sites-weak": Comparison(BY_SITE, 0.61, 0.72, sites=TEN_SITES),
    "sites-signal": Comparison(BY_SITE, 0.75, 0.82, sites=TEN_SITES),
    "four-sites-weak": Comparison(BY_SITE, 0.56, 0.7, sites=(100,) * 4),
    "unequal-sites-noise": Comparison(BY_SITE, sites=UNEQUAL_SITES),
    "grouped-noise": Comparison(FOLDS, visits=3),
    "grouped-signal": Comparison(FOLDS, 0.68, 0.8, visits=3),
    "three-classes-weak": Comparison(FOLDS, 0.63, 0.8, shares=(0.34, 0.33, 0.33)),
    "rare-events-noise": Comparison(FOLDS, sites=(400,), shares=(0.95, 0.05)),
    "rare-events-signal": Comparison(FOLDS, 0.68, 0.85, sites=(400,), shares=(0.95, 0.05)),
    "tuned-on-inner-folds": Comparison(FOLDS | {"inner_folds": 3}, tuned=True),
    "tuned-on-other-folds": Comparison(FOLDS, tuned=True),
    "tuned-on-other-half": Comparison({"test_fraction": 0.3, "repeats": 10}, tuned=True),
    "screened-noise": Screening({"test_fraction": 0.5, "repeats": 20}),
}
