"""A threshold and its rates, against the truth of normal scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtr

from biomedpy import fit
from biomedpy.ensemble.threshold import choose_threshold, rates_on_new_rows
from biomedpy.outcomes.classes import Classes
from biomedpy.outcomes.predictions import Predictions

SHIFT = 1.2  # of the positives' log-odds


def held_out(random, positives, negatives):
    labels = np.repeat([1, 0], [positives, negatives])
    risks = expit(random.normal(SHIFT * labels))
    return [Predictions(np.arange(len(labels)), Classes(labels, ("0", "1")), None, risks[:, None])]


def true_rates(threshold):
    return ndtr(SHIFT - logit(threshold)), ndtr(logit(threshold))


def test_a_wanted_sensitivity_is_delivered_on_average():
    random = np.random.default_rng(0)
    delivered = [true_rates(choose_threshold(held_out(random, 19, 200), 0.9))[0] for _ in range(400)]
    assert np.mean(delivered) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("sensitivity", [None, 0.9])
def test_the_intervals_hold_for_the_chosen_threshold(sensitivity):
    random = np.random.default_rng(0)
    covered = []
    for _ in range(40):
        sets = held_out(random, 15, 285)
        threshold = choose_threshold(sets, sensitivity)
        rates = rates_on_new_rows(sets, threshold, sensitivity)
        pairs = zip([rates.sensitivity, rates.specificity], true_rates(threshold), strict=True)
        covered.append([rate.low <= truth <= rate.high for rate, truth in pairs])
    assert np.mean(covered, axis=0).min() >= 0.92


@pytest.mark.parametrize(("sensitivity", "is_said"), [(0.9, False), (0.95, True)])
def test_few_events_say_what_they_can_deliver(sensitivity, is_said):
    labels = np.repeat([1, 0], [12, 88])
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(labels), "y": labels})
    notes = fit(frame, "y", model="logreg", sensitivity=sensitivity, progress=False).estimate["notes"]
    assert ("sensitivity-out-of-reach" in [note.code for note in notes]) == is_said
