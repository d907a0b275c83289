"""How often the intervals of `validate` hold the truth, in seeded simulations.

A marker is normal in each class, with a gap that gives the wanted AUC, so the true risk is logistic in it and every
true figure is known. A patient's rows share most of their outcome and of their marker, which changes no true figure.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri

from biomedpy import validate

AUC, SLOPE, SHIFT, SHARED = 0.78, 0.75, 0.3, 0.7  # the risks are too extreme, and too high
FIGURES = ("auc", "calibration_intercept", "calibration_slope", "observed_expected")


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


def gap(auc):
    return np.sqrt(2) * ndtri(auc)


def risks(marker, prevalence):
    return expit(logit(prevalence) + SHIFT + gap(AUC) * (marker - gap(AUC) / 2) / SLOPE)


def draw(design, random):
    sizes = design.patients * (random.uniform(0.5, 1.5, design.sites) if design.sites > 1 else np.ones(1))
    site_of = np.repeat(np.arange(design.sites), sizes.astype(int))
    patient = np.repeat(np.arange(len(site_of)), 1 + random.poisson(design.rows - 1, len(site_of)))

    def noise():
        own, shared = random.normal(size=len(patient)), random.normal(size=len(site_of))[patient]
        return np.sqrt(SHARED) * shared + np.sqrt(1 - SHARED) * own

    site, event = site_of[patient], ndtr(noise()) < design.prevalence
    gaps = gap(expit(random.normal(logit(AUC), design.tau, design.sites)))
    risk = risks(gaps[site] * event + noise(), design.prevalence)
    return pd.DataFrame({"event": event * 1, "risk": risk, "patient": patient, "site": site})


def truths(prevalence):
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    logits = logit(risks(np.r_[nodes, nodes + gap(AUC)], prevalence))
    weights = np.r_[(1 - prevalence) * weights, prevalence * weights] / weights.sum()
    intercept = brentq(lambda shift: weights @ expit(logits + shift) - prevalence, -5, 5)
    return dict(zip(FIGURES, (AUC, intercept, SLOPE, prevalence / (weights @ expit(logits))), strict=True))


def holds(limits, truth):
    return np.nan if limits is None else float(limits[0] <= truth <= limits[1])


def coverage(design, repeats, seed=0):
    """The share of intervals that hold the truth. For the prediction interval, its mean share of new sites."""
    random, true, found = np.random.default_rng(seed), truths(design.prevalence), []
    options = {
        "group": "patient" if design.rows > 1 and design.grouped else None,
        "site": "site" * (design.sites > 1) or None,
    }
    for _ in range(repeats):
        fields = validate(draw(design, random), "event", risk="risk", **options).summary["models"]["risk"]
        if design.sites == 1:
            found.append({name: holds(fields[f"{name}_ci95"], true[name]) for name in FIGURES})
        else:
            pooled = fields["pooled"]
            reach = ndtr((logit(pooled["auc_prediction95"] or [np.nan] * 2) - logit(AUC)) / design.tau)
            found.append(
                {
                    "pooled_auc": holds(pooled["auc_ci95"], AUC),
                    "new_site": reach[1] - reach[0],
                    "bias": pooled["auc"] - AUC,
                }
            )
    return pd.DataFrame(found).mean().to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    for designs in ONE_SITE, SITES:
        table = pd.DataFrame([design._asdict() | coverage(design, repeats) for design in designs])
        print(table.round(3).to_string(index=False), end="\n\n", flush=True)
