"""The intervals and tests of `validate`, for one cohort and pooled over sites.

A marker is normal in each class, with means that lie apart so as to give the wanted AUC. So the true risk is logistic
in it, and every metric's true value is known. A patient's rows share most of their outcome and of their marker, which
changes no true value.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

import biomedpy

from .harness import Row, generators, interval_row, rejection_row

SHARED_VARIANCE = 0.7  # between one patient's rows
BETTER_BY = 1.5  # the third model's separation, over that of the two equal ones
LARGE_COHORT = 50_000
NAMES = {
    "auc": "AUC",
    "calibration_intercept": "intercept",
    "calibration_slope": "slope",
    "observed_expected": "observed / expected",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "PPV",
    "npv": "NPV",
}
# To the scale on which each is pooled, and back.
SCALES = {
    "auc": (logit, expit),
    "calibration_intercept": (np.asarray, float),
    "calibration_slope": (np.asarray, float),
    "observed_expected": (np.log, np.exp),
}


def separation(auc):
    """How many standard deviations apart the classes' means lie."""
    return np.sqrt(2) * ndtri(auc)


def quadrature(count):
    """Nodes and weights for a standard normal variable."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return nodes, weights / weights.sum()


def patient_of_row(random, patients, visits):
    return np.repeat(np.arange(patients), 1 + random.poisson(visits - 1, patients))


def noise(random, patient):
    shared = random.normal(size=patient[-1] + 1)[patient]
    return np.sqrt(SHARED_VARIANCE) * shared + np.sqrt(1 - SHARED_VARIANCE) * random.normal(size=len(patient))


def row_of(checked, truth, studies, metric, suffix="ci95"):
    """From each study's part of the JSON."""
    estimates = np.array([fields[metric] for fields in studies], float)
    lows, highs = np.array([fields[f"{metric}_{suffix}"] or [np.nan, np.nan] for fields in studies]).T
    return interval_row(checked, truth, estimates, lows, highs)


class Model(NamedTuple):
    """Its risks are exact where the prevalence and the AUC are these, the slope is 1 and the shift 0."""

    prevalence: float = 0.25
    auc: float = 0.78
    slope: float = 1.0
    shift: float = 0.0

    def risks(self, marker):
        log_likelihood_ratio = separation(self.auc) * (marker - separation(self.auc) / 2)
        return expit(logit(self.prevalence) + self.shift + log_likelihood_ratio / self.slope)

    def true_values(self, prevalence, auc):
        """In a population that has this prevalence and AUC."""
        nodes, weights = quadrature(40)
        risks = self.risks(np.r_[nodes, nodes + separation(auc)])
        weights = np.r_[(1 - prevalence) * weights, prevalence * weights]
        return {
            "auc": auc,
            "calibration_intercept": brentq(lambda shift: weights @ expit(logit(risks) + shift) - prevalence, -9, 9),
            "calibration_slope": self.slope * separation(auc) / separation(self.auc),
            "observed_expected": prevalence / (weights @ risks),
        }

    def true_rates(self):
        """At the threshold midway between the classes."""
        rate = ndtr(separation(self.auc) / 2)
        ppv = expit(logit(rate) + logit(self.prevalence))
        npv = expit(logit(rate) - logit(self.prevalence))
        return {"sensitivity": rate, "specificity": rate, "ppv": ppv, "npv": npv}


class Cohort(NamedTuple):
    """The models a and b are equally good, and c is better."""

    patients: int
    model: Model = Model()
    visits: int = 1  # on average

    def __call__(self, studies):
        validations = [self.study(random) for random in generators(self, studies)]
        summaries = [validation.summary for validation in validations]
        fields = [summary["models"]["a"] for summary in summaries]
        truths = self.model.true_values(self.model.prevalence, self.model.auc) | self.model.true_rates()
        for metric, truth in truths.items():
            yield row_of(f"`validate`: {NAMES[metric]}", truth, fields, metric)

        equal, better = zip(*(summary["comparisons"] for summary in summaries), strict=True)
        for metric, name in {"auc": "AUCs", "brier": "Brier scores"}.items():
            null, effect = (np.array([test[f"{metric}_p_value"] for test in tests], float) for tests in (equal, better))
            widths = [np.ptp(test[f"{metric}_difference_ci95"] or np.full(2, np.nan)) for test in equal]
            yield rejection_row(f"`validate`: two {name}", null, widths, effect)

        if self.model.slope == 1 and self.model.shift == 0:
            is_blamed = ["Its risks are" in " ".join(repr(validation).split()) for validation in validations]
            yield Row("`validate`: the verdict on exact risks", studies, false_alarms=np.mean(is_blamed))

    def study(self, random):
        patient = patient_of_row(random, self.patients, self.visits)
        event = np.zeros(len(patient), bool)
        while not event.any() or event.all():  # such a table is refused
            event = ndtr(noise(random, patient)) < self.model.prevalence
        better = self.model._replace(auc=ndtr(BETTER_BY * ndtri(self.model.auc)))
        frame = pd.DataFrame({"event": event.astype(int)})
        shared = noise(random, patient)
        for name, model in {"a": self.model, "b": self.model, "c": better}.items():
            frame[name] = model.risks(separation(model.auc) * event + (shared + noise(random, patient)) / np.sqrt(2))
        group = None
        if self.visits > 1:
            group = "patient"
            frame[group] = patient
        threshold = float(self.model.risks(separation(self.model.auc) / 2))
        return biomedpy.validate(frame, "event", risk=["a", "b", "c"], group=group, threshold=threshold)


class SeveralClasses(NamedTuple):
    """Each class raises a marker of its own. One saved model is judged, and a very large cohort gives the truth."""

    patients: int
    shares: tuple[float, ...]  # the rarest last

    def __call__(self, studies):
        random = np.random.default_rng(0)
        model = biomedpy.fit(self.table(random, 600), "y", model="logreg", progress=False)

        def judged(random, patients):
            (fields,) = biomedpy.validate(self.table(random, patients), "y", model=model).summary["models"].values()
            return fields | {"rarest": fields["by_class"][str(len(self.shares) - 1)]}

        truth = judged(random, LARGE_COHORT)
        fields = [judged(random, self.patients) for random in generators(self, studies)]
        yield row_of("`validate`: the classes' mean AUC", truth["auc"], fields, "auc")
        rarest = [each["rarest"] for each in fields]
        for metric in SCALES:
            yield row_of(f"`validate`: the rarest class's {NAMES[metric]}", truth["rarest"][metric], rarest, metric)

    def table(self, random, patients):
        labels = random.choice(len(self.shares), patients, p=self.shares)
        markers = random.normal(np.eye(len(self.shares))[labels])
        return pd.DataFrame(markers).add_prefix("marker_").assign(y=labels)


class Sites(NamedTuple):
    patients: tuple[int, ...]  # of each
    model: Model = Model()
    auc_deviation: float = 0.0  # between the sites, on the logit scale
    prevalence_deviation: float = 0.0  # likewise
    visits: int = 1

    def __call__(self, studies):
        randoms = generators(self, studies)
        pooled = [self.study(random) for random in randoms]
        for metric, truth in self.true_means().items():
            yield row_of(f"`validate`: pooled {NAMES[metric]}", truth, pooled, metric)

        new_sites = pd.DataFrame(
            [self.model.true_values(*self.population(random.normal(size=2))) for random in randoms]
        )
        for metric, truths in new_sites.items():
            if np.ptp(truths) > 1e-9:
                yield row_of(f"`validate`: a new site's {NAMES[metric]}", truths, pooled, metric, "prediction95")

    def population(self, z):
        """The prevalence and the AUC of sites that lie so many deviations from the average."""
        prevalence = expit(logit(self.model.prevalence) + self.prevalence_deviation * z[0])
        return prevalence, expit(logit(self.model.auc) + self.auc_deviation * z[1])

    def true_means(self):
        nodes, weights = quadrature(5)
        sites = pd.DataFrame([self.model.true_values(*self.population((x, y))) for x in nodes for y in nodes])
        weights = np.outer(weights, weights).ravel()
        return {metric: back(weights @ there(sites[metric])) for metric, (there, back) in SCALES.items()}

    def study(self, random):
        patient = patient_of_row(random, sum(self.patients), self.visits)
        site = np.repeat(np.arange(len(self.patients)), self.patients)[patient]
        prevalences, aucs = self.population(random.normal(size=(2, len(self.patients))))
        event = ndtr(noise(random, patient)) < prevalences[site]
        risks = self.model.risks(separation(aucs)[site] * event + noise(random, patient))
        frame = pd.DataFrame({"event": event.astype(int), "risk": risks, "site": site})
        group = None
        if self.visits > 1:
            group = "patient"
            frame[group] = patient
        return biomedpy.validate(frame, "event", risk="risk", site="site", group=group).summary["models"]["risk"][
            "pooled"
        ]


DESIGNS = {
    "validate-few-events": Cohort(200, Model(prevalence=0.05, slope=0.75, shift=0.3)),
    "validate-high-auc": Cohort(300, Model(prevalence=0.1, auc=0.95)),
    "validate-mostly-events": Cohort(60, Model(prevalence=0.9)),
    "validate-exact": Cohort(400),
    "validate-visits": Cohort(30, Model(slope=0.75, shift=0.3), visits=5),
    "validate-classes": SeveralClasses(150, (0.6, 0.3, 0.1)),
    "validate-small-sites": Sites((40,) * 30, Model(prevalence=0.057)),
    "validate-sites-differ": Sites((100,) * 20, auc_deviation=0.2, prevalence_deviation=0.3),
    "validate-unequal-sites": Sites((2000, 150, 150, 150), auc_deviation=0.2, prevalence_deviation=0.3),
    "validate-sites-visits": Sites((80, 40, 30, 20, 20, 10), auc_deviation=0.3, prevalence_deviation=0.5, visits=4),
}
