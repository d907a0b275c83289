"""What `fit` reports, against what its saved model then does on new rows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

import biomedpy
from biomedpy import roc
from biomedpy.stats.calibration import calibration
from biomedpy.stats.margin import USEFUL_LEAD

from .harness import Row, generators, interval_row

NEW_ROWS = 6000
WEIGHTS = np.array([1, 0.7, 0.5, 0, 0, 0]) / np.linalg.norm([1, 0.7, 0.5])
RATES = ("sensitivity", "specificity", "ppv", "npv")
VISIT_DEVIATION = 0.4
TOLERATED_SLOPES = (2 / 3, 3 / 2)


@dataclass(frozen=True)
class Cohort:
    """Six inputs, of which three matter. `signal` is the standard deviation of the true log-odds."""

    patients: int
    intercept: float
    signal: float
    is_skewed: bool = False  # whether the table has the inputs' exponentials
    visits: int = 1  # a patient's rows have one outcome, and similar inputs
    classes: int = 2  # a third has the log-odds of the second, but from the inputs in reverse order

    def draw(self, random, patients=None):
        inputs = random.normal(size=(patients or self.patients, len(WEIGHTS)))
        log_odds = self.intercept + self.signal * inputs @ np.column_stack([WEIGHTS, WEIGHTS[::-1]])
        utilities = np.column_stack([np.zeros(len(inputs)), log_odds])[:, : self.classes]
        labels = random.gumbel(utilities).argmax(axis=1)
        patient = np.repeat(np.arange(len(inputs)), self.visits)
        if self.visits > 1:
            inputs = random.normal(inputs[patient], VISIT_DEVIATION)
        shown = np.exp(2 * inputs) if self.is_skewed else inputs
        frame = pd.DataFrame(shown).add_prefix("x").assign(y=labels[patient])
        return frame.assign(patient=patient) if self.visits > 1 else frame

    def new_rows(self, random):
        return self.draw(random, NEW_ROWS // self.visits)

    @property
    def options(self):
        return {"group": "patient"} if self.visits > 1 else {}


SMALL = Cohort(100, intercept=-1.1, signal=1.3)  # 30% events
RARE = Cohort(300, intercept=-3.6, signal=1.3)  # 5% events
WEAK = Cohort(300, intercept=-0.9, signal=0.45)
GROUPED = Cohort(60, intercept=-0.6, signal=1.3, visits=4)
THREE_CLASSES = Cohort(150, intercept=-0.5, signal=1.3, classes=3)
SKEWED = Cohort(800, intercept=-0.9, signal=1.5, is_skewed=True)
NOISE = Cohort(400, intercept=logit(0.4), signal=0)
CLEAR = Cohort(400, intercept=logit(0.4), signal=1)


def fitted(frame, **options):
    """None for a table that is refused, as when chance separates its classes."""
    try:
        return biomedpy.fit(frame, "y", progress=False, workers=1, **options)
    except biomedpy.InputError:
        return None


def risks_of(model, frame):
    """(row, column) of every row, however far it lies from the training rows."""
    return model._classifier.probabilities(frame[list(model.features)].to_numpy())


def auc_of(risks, frame):
    """Of several classes, the mean of each against the rest."""
    labels = [1] if risks.shape[1] == 1 else range(risks.shape[1])
    return np.mean([roc.curve(frame["y"] == label, column).auc for label, column in zip(labels, risks.T, strict=True)])


def with_limits(estimate, key):
    return [np.nan if estimate[key] is None else estimate[key], *(estimate[f"{key}_ci95"] or [np.nan, np.nan])]


def truth_of(saved, new):
    """What `fit` estimates, by its keys."""
    risks = risks_of(saved, new)
    truth = {"auc": auc_of(risks, new)}
    if risks.shape[1] == 1:
        ill = new["y"].to_numpy(bool)
        accuracy = roc.accuracy(ill, risks[:, 0] >= saved.estimate["threshold"])
        truth |= {rate: getattr(accuracy, rate).value for rate in RATES if getattr(accuracy, rate) is not None}
        truth["observed_expected"] = ill.mean() / risks.mean()
        if np.ptp(risks) > 0:  # a lasso may keep no input
            truth["calibration_slope"] = calibration(ill, risks[:, 0], None).slope.value
    return truth


def saved_model(cohort, model, sensitivity, studies):
    """Each estimate against the saved model's own. A model whose own slope is far from 1 counts as a false alarm."""
    found = defaultdict(list)
    for random in generators(cohort, studies):
        saved = fitted(cohort.draw(random), model=model, sensitivity=sensitivity, **cohort.options)
        if saved is not None:
            for key, truth in truth_of(saved, cohort.new_rows(random)).items():
                found[key].append([truth, *with_limits(saved.estimate, key)])

    rows = [interval_row(key, *np.transpose(of_studies)) for key, of_studies in found.items()]
    if sensitivity is not None:
        delivered = np.transpose(found["sensitivity"])[0]
        rows.append(Row("sensitivity delivered, less that asked", len(delivered), bias=delivered.mean() - sensitivity))
    if model == "best" and "calibration_slope" in found:
        slopes = np.transpose(found["calibration_slope"])[0]
        lowest, highest = TOLERATED_SLOPES
        shares = {"under 2/3": slopes < lowest, "over 3/2": slopes > highest}
        for name, are_outside in shares.items():
            rows.append(Row(f"models whose true slope is {name}", len(slopes), false_alarms=are_outside.mean()))
    return rows


def left_out_sites(cohort, sizes, model, studies):
    """The sites are alike, so a new one's AUC is that of new rows. On noise, no model leads."""
    aucs, leads = [], []
    for random in generators((cohort, sizes), studies):
        saved = fitted(cohort.draw(random).assign(site=np.repeat(range(len(sizes)), sizes)), site="site", model=model)
        if saved is not None:
            new = cohort.new_rows(random)
            truth = auc_of(risks_of(saved, new), new) if cohort.signal else 0.5
            aucs.append([truth, *with_limits(saved.estimate, "auc")])
            leads.append(with_limits(saved.estimate["logistic_regression"], "difference"))
    rows = [interval_row("AUC at new sites", *np.transpose(aucs))]
    if not cohort.signal:
        rows.append(interval_row("lead over logistic regression", 0, *np.transpose(leads)))
    return rows


def simple_model(cohort, studies):
    """A false alarm is "as good", where `--model logreg` is worse on new rows by more than the margin."""
    leads, are_wrong = [], []
    for random in generators(cohort, studies):
        frame = cohort.draw(random)
        best = fitted(frame)
        simple = fitted(frame, model="logreg")
        if best is None or simple is None:
            continue
        new = cohort.new_rows(random)
        lead = auc_of(risks_of(best, new), new) - auc_of(risks_of(simple, new), new)
        compared = best.estimate["logistic_regression"]
        leads.append([lead, *with_limits(compared, "difference")])
        are_wrong.append(compared["as_good"] and lead > USEFUL_LEAD)
    return [
        interval_row("lead over `--model logreg`", *np.transpose(leads)),
        Row('"as good" of a worse model', len(are_wrong), false_alarms=np.mean(are_wrong)),
    ]


COHORTS = {"small": SMALL, "rare": RARE, "weak": WEAK, "grouped": GROUPED, "three-classes": THREE_CLASSES}
DESIGNS = {}
for kind in ("logreg", "best"):
    DESIGNS |= {f"fit-{kind}-{name}": partial(saved_model, cohort, kind, None) for name, cohort in COHORTS.items()}
    DESIGNS[f"fit-{kind}-rare-sensitivity"] = partial(saved_model, RARE, kind, 0.9)
DESIGNS["fit-sites-noise"] = partial(left_out_sites, NOISE, (40,) * 10, "networks")
DESIGNS["fit-unequal-sites"] = partial(left_out_sites, CLEAR, (260, 60, 30, 20, 15, 15), "logreg")
DESIGNS["fit-skewed"] = partial(simple_model, SKEWED)
