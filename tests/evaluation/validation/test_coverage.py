"""A small seeded part of the designs of `validate` and `roc` in benchmarks/coverage_studies."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    return lambda name: importlib.import_module(f"benchmarks.coverage_studies.{name}")


def mean_coverage(rows):
    return np.mean([row.coverage for row in rows if row.coverage is not None])


def test_intervals_hold_the_truth_where_patients_have_several_rows(module):
    assert mean_coverage(module("validating").DESIGNS["validate-visits"](30)) >= 0.92


def test_pooled_intervals_hold_the_truth_at_unequal_sites_with_several_rows_to_a_patient(module):
    assert mean_coverage(module("validating").DESIGNS["validate-sites-visits"](15)) >= 0.92


def test_the_intervals_of_roc_hold_the_truth(module):
    assert mean_coverage(module("roc_analysis").DESIGNS["roc-visits"](20)) >= 0.92
