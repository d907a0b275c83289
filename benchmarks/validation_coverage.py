"""How often the intervals of `validate` hold the truth, in seeded simulations.

A marker is normal in each class, with means that lie apart so as to give the wanted AUC. So the true risk is logistic
in it, and every metric's true value is known. A patient's rows share most of their outcome and of their marker, which
changes no true value.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

from biomedpy import validate

AUC = 0.78
SLOPE = 0.75  # the risks are too extreme
SHIFT = 0.3  # and too high
SHARED_VARIANCE = 0.7  # between one patient's rows


class Design(NamedTuple):
    patients: int  # at a site, on average
    rows: int = 1  # of a patient, on average
    prevalence: float = 0.25
    sites: int = 1
    tau: float = 0  # the deviation of the sites' true logit AUCs
    grouped: bool = True  # whether `validate` is told of the patients


ONE_SITE = (
    Design(100),
    Design(400),
    Design(2000, 1, 0.05),
    Design(30, 5),
    Design(200, 5),
    Design(200, 5, grouped=False),
)
SITES = (
    *(Design(400, sites=sites, tau=tau) for sites in (5, 20) for tau in (0.3, 0.1)),
    *(Design(150, 4, sites=sites, tau=0.3) for sites in (5, 20)),
    *(Design(patients, sites=20, tau=0.3) for patients in (100, 40, 20)),
)


def separation(auc):
    """How many standard deviations apart the classes' means lie, in the binormal model."""
    return np.sqrt(2) * ndtri(auc)


def predicted_risks(marker, prevalence):
    log_likelihood_ratio = separation(AUC) * (marker - separation(AUC) / 2)
    return expit(logit(prevalence) + SHIFT + log_likelihood_ratio / SLOPE)


def draw(design, random):
    relative_sizes = random.uniform(0.5, 1.5, design.sites) if design.sites > 1 else np.ones(1)
    site_of_patient = np.repeat(np.arange(design.sites), (design.patients * relative_sizes).astype(int))
    patients = len(site_of_patient)
    patient = np.repeat(np.arange(patients), 1 + random.poisson(design.rows - 1, patients))
    site = site_of_patient[patient]

    def noise():
        own = random.normal(size=len(patient))
        shared = random.normal(size=patients)[patient]
        return np.sqrt(SHARED_VARIANCE) * shared + np.sqrt(1 - SHARED_VARIANCE) * own

    event = ndtr(noise()) < design.prevalence
    site_aucs = expit(random.normal(logit(AUC), design.tau, design.sites))
    marker = separation(site_aucs)[site] * event + noise()
    risk = predicted_risks(marker, design.prevalence)
    return pd.DataFrame({"event": event.astype(int), "risk": risk, "patient": patient, "site": site})


def true_values(prevalence):
    """By Gauss-Hermite quadrature over the marker in each class."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    risks = predicted_risks(np.r_[nodes, nodes + separation(AUC)], prevalence)
    weights = np.r_[(1 - prevalence) * weights, prevalence * weights] / weights.sum()
    return {
        "auc": AUC,
        "calibration_intercept": brentq(lambda shift: weights @ expit(logit(risks) + shift) - prevalence, -5, 5),
        "calibration_slope": SLOPE,
        "observed_expected": prevalence / (weights @ risks),
    }


def holds(limits, truth):
    return np.nan if limits is None else float(limits[0] <= truth <= limits[1])


def share_of_new_sites(limits, tau):
    """Whose true AUC lies within a prediction interval."""
    if limits is None:
        return np.nan
    below_low, below_high = ndtr((logit(limits) - logit(AUC)) / tau)
    return below_high - below_low


def coverage(design, repeats, seed=0):
    """The share of intervals that hold the truth. For the prediction interval, its mean share of new sites."""
    random = np.random.default_rng(seed)
    truths = true_values(design.prevalence)
    group = "patient" if design.rows > 1 and design.grouped else None
    site = "site" if design.sites > 1 else None
    studies = []
    for _ in range(repeats):
        ungrouped = {} if design.grouped else {"trust": "patient", "duplicates": "keep"}
        found = validate(draw(design, random), "event", risk="risk", group=group, site=site, **ungrouped)
        fields = found.summary["models"]["risk"]
        if site is None:
            studies.append({metric: holds(fields[f"{metric}_ci95"], truth) for metric, truth in truths.items()})
        else:
            pooled = fields["pooled"]
            studies.append(
                {
                    "pooled_auc": holds(pooled["auc_ci95"], AUC),
                    "new_site": share_of_new_sites(pooled["auc_prediction95"], design.tau),
                    "bias": pooled["auc"] - AUC,
                }
            )
    return pd.DataFrame(studies).mean().to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    for designs in ONE_SITE, SITES:
        table = pd.DataFrame([design._asdict() | coverage(design, repeats) for design in designs])
        print(table.round(3).to_string(index=False), end="\n\n", flush=True)
