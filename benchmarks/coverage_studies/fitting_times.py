"""What `fit` reports of a time to an event, against what its saved model then does on new rows without censoring."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy.stats.calibration import calibration
from biomedpy.stats.censoring import COMPETING, EVENT, FollowUp
from biomedpy.stats.concordance import harrell_c

from .fitting import NEW_ROWS, fitted, risks_of, with_limits
from .harness import Row, generators, interval_row

HORIZON = 1
WEIGHTS = np.array([1, 0.7, 0.5, 0, 0]) / np.linalg.norm([1, 0.7, 0.5])


@dataclass(frozen=True)
class Cohort:
    """Five inputs, of which three matter. `signal` is the standard deviation of the true log hazard."""

    rows: int
    signal: float = 0.8
    hazard: float = 0.35
    competing_hazard: float = 0.0
    censoring: str = "random"  # or "risk", where those at high risk are lost sooner, or "entry", which is an input

    def draw(self, random, rows=None, is_censored=True):
        rows = rows or self.rows
        inputs = random.normal(size=(rows, len(WEIGHTS)))
        entry = random.random(rows)
        waits = random.exponential(size=(3, rows))
        ends = {
            "random": waits[0] / 0.5,
            "risk": waits[0] / (0.5 * np.exp(0.8 * inputs[:, 0])),
            "entry": 1.8 - 1.6 * entry,  # half are followed to the horizon
        }
        times = np.array(
            [
                ends[self.censoring] if is_censored else np.full(rows, np.inf),
                waits[1] / (self.hazard * np.exp(self.signal * inputs @ WEIGHTS)),
                waits[2] / self.competing_hazard if self.competing_hazard else np.full(rows, np.inf),
            ]
        )
        frame = pd.DataFrame(inputs).add_prefix("x")
        return frame.assign(entry=entry, time=times.min(axis=0), y=times.argmin(axis=0))


COHORTS = {
    "random": Cohort(400),
    "small": Cohort(150),
    "noise": Cohort(300, signal=0),
    "competing": Cohort(400, competing_hazard=0.3),
    "risk": Cohort(600, censoring="risk"),
    "entry": Cohort(600, censoring="entry"),
}


def true_metrics(saved, new):
    follow_up = FollowUp(new["time"].to_numpy(), new["y"].to_numpy(), HORIZON)
    truth, risks = follow_up.is_event, risks_of(saved, new)[:, 0]
    accuracy = roc.accuracy(truth, risks >= saved.threshold)
    found = calibration(truth, risks)
    metrics = {
        "auc": roc.curve(truth, risks).auc,
        "harrell_c": harrell_c(follow_up, risks).value,
        "brier": np.mean((risks - truth) ** 2),
        "observed_expected": found.observed_expected.value,
        "sensitivity": accuracy.sensitivity.value,
        "specificity": accuracy.specificity.value,
    }
    if np.ptp(risks) > 0:  # a lasso may keep no input
        metrics["calibration_slope"] = found.slope.value
    return metrics


def saved_model(cohort, model, studies):
    """The last row is of the risks themselves, among the later half to enter."""
    options = {"time": "time", "horizon": HORIZON, "positive": str(EVENT), "model": model}
    if cohort.competing_hazard:
        options["competing"] = str(COMPETING)
    found = {}
    late_ratios = []
    for random in generators(cohort, studies):
        saved = fitted(cohort.draw(random), **options)
        if saved is None:
            continue
        new = cohort.draw(random, NEW_ROWS, is_censored=False)
        for name, truth in true_metrics(saved, new).items():
            found.setdefault(name, []).append([truth, *with_limits(saved.estimate, name)])
        late_ratios.append(true_metrics(saved, new[new["entry"] > 0.5])["observed_expected"])
    rows = [interval_row(name, *np.transpose(values)) for name, values in found.items()]
    return [*rows, Row("true observed / expected of late entrants", len(late_ratios), bias=np.mean(late_ratios) - 1)]


DESIGNS = {
    f"fit-time-{model}-{name}": partial(saved_model, cohort, model)
    for model in ("best", "cox")
    for name, cohort in COHORTS.items()
    if model == "best" or not cohort.competing_hazard
}
