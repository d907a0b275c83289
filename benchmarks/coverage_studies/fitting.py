"""What `fit` reports, against what its saved model then does on new rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import biomedpy
from biomedpy import roc
from biomedpy.stats.calibration import calibration
from biomedpy.stats.margin import USEFUL_LEAD

from .harness import Row, generators, interval_row

NEW_ROWS = 10_000
WEIGHTS = np.array([1, 0.7, 0.5, 0, 0, 0]) / np.linalg.norm([1, 0.7, 0.5])
RATES = ("sensitivity", "specificity", "ppv", "npv")
TOLERATED_SLOPES = (2 / 3, 3 / 2)


@dataclass(frozen=True)
class Cohort:
    """Six inputs, of which three matter. `signal` is the standard deviation of the true log-odds."""

    rows: int
    intercept: float
    signal: float
    is_skewed: bool = False  # whether the table has the inputs' exponentials

    def draw(self, random, rows=None):
        inputs = random.normal(size=(rows or self.rows, len(WEIGHTS)))
        ill = random.random(len(inputs)) < expit(self.intercept + self.signal * inputs @ WEIGHTS)
        shown = np.exp(2 * inputs) if self.is_skewed else inputs
        return pd.DataFrame(shown).add_prefix("x").assign(y=ill.astype(int))


SMALL = Cohort(100, intercept=-1.1, signal=1.3)  # 30% events
RARE = Cohort(300, intercept=-3.6, signal=1.3)  # 5% events
WEAK = Cohort(300, intercept=-0.9, signal=0.45)
SKEWED = Cohort(800, intercept=-0.9, signal=1.5, is_skewed=True)


def fitted(frame, **options):
    """None for a table that is refused, as when chance separates its classes."""
    try:
        return biomedpy.fit(frame, "y", progress=False, workers=1, **options)
    except biomedpy.InputError:
        return None


def risks_of(model, frame):
    """Of every row, however far it lies from the training rows."""
    return model._classifier.probabilities(frame[list(model.features)].to_numpy())[:, 0]


def with_limits(estimate, key):
    return [np.nan if estimate[key] is None else estimate[key], *(estimate[f"{key}_ci95"] or [np.nan, np.nan])]


def saved_model(cohort, model, sensitivity, studies):
    """The rates at its threshold. For an ensemble, "coverage" of the slope is the share of tolerable ones."""
    found = {rate: [] for rate in RATES}
    slopes = []
    for random in generators(cohort, studies):
        saved = fitted(cohort.draw(random), model=model, sensitivity=sensitivity)
        if saved is None:
            continue
        new = cohort.draw(random, NEW_ROWS)
        risks = risks_of(saved, new)
        accuracy = roc.accuracy(new["y"], risks >= saved.estimate["threshold"])
        for rate in RATES:
            if getattr(accuracy, rate) is not None:
                found[rate].append([getattr(accuracy, rate).value, *with_limits(saved.estimate, rate)])
        if model == "best":
            slopes.append(calibration(new["y"].to_numpy(bool), risks, None).slope.value)

    rows = [interval_row(rate, *np.transpose(found[rate])) for rate in RATES]
    if sensitivity is not None:
        delivered = np.transpose(found["sensitivity"])[0]
        rows.append(Row("sensitivity delivered, less that asked", len(delivered), bias=delivered.mean() - sensitivity))
    if slopes:
        lowest, highest = TOLERATED_SLOPES
        is_tolerable = (lowest <= np.array(slopes)) & (np.array(slopes) <= highest)
        checked = "calibration slope between 2/3 and 3/2"
        rows.append(Row(checked, len(slopes), coverage=is_tolerable.mean(), bias=np.median(slopes) - 1))
    return rows


def sites_on_noise(studies):
    """400 rows in 10 sites. Every model's true AUC is 0.5, so none leads."""
    cohort = Cohort(400, intercept=logit(0.4), signal=0)
    aucs, leads = [], []
    for random in generators(cohort, studies):
        saved = fitted(cohort.draw(random).assign(site=np.arange(cohort.rows) % 10), site="site", model="networks")
        if saved is not None:
            aucs.append(with_limits(saved.estimate, "auc"))
            leads.append(with_limits(saved.estimate["logistic_regression"], "difference"))
    return [
        interval_row("AUC at new sites", 0.5, *np.transpose(aucs)),
        interval_row("lead over logistic regression", 0, *np.transpose(leads)),
    ]


def simple_model(cohort, studies):
    """A false alarm is "as good", where `--model logreg` is worse on new rows by more than the margin."""
    leads, are_wrong = [], []
    for random in generators(cohort, studies):
        frame = cohort.draw(random)
        best = fitted(frame)
        simple = fitted(frame, model="logreg")
        if best is None or simple is None:
            continue
        new = cohort.draw(random, NEW_ROWS)
        lead = roc.curve(new["y"], risks_of(best, new)).auc - roc.curve(new["y"], risks_of(simple, new)).auc
        compared = best.estimate["logistic_regression"]
        leads.append([lead, *with_limits(compared, "difference")])
        are_wrong.append(compared["as_good"] and lead > USEFUL_LEAD)
    return [
        interval_row("lead over `--model logreg`", *np.transpose(leads)),
        Row('"as good" of a worse model', len(are_wrong), false_alarms=np.mean(are_wrong)),
    ]


DESIGNS = {
    f"fit-{model}-{name}{suffix}": partial(saved_model, cohort, model, sensitivity)
    for model in ("logreg", "best")
    for name, cohort in {"small": SMALL, "rare": RARE, "weak": WEAK}.items()
    for suffix, sensitivity in {"": None, "-sensitivity": 0.9}.items()
}
DESIGNS["fit-sites-noise"] = sites_on_noise
DESIGNS["fit-skewed"] = partial(simple_model, SKEWED)
