"""A small seeded part of benchmarks/coverage_studies."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    return lambda name: importlib.import_module(f"benchmarks.coverage_studies.{name}")


def test_a_row_counts_the_studies_that_have_an_interval(module):
    lows, highs = np.array([0.25, 0.75, np.nan]), np.array([0.75, 1.25, np.nan])
    row = module("harness").interval_row("a share", 0.5, np.array([0.5, 1, 0.75]), lows, highs)
    assert row.as_markdown("toy") == "| `toy` | a share | 2 | 50.0% |  | 0.500 | +0.250 |  |"


def test_no_two_designs_have_one_name(module):
    modules = module("__main__").designs_by_module()
    names = [*modules, *(name for designs in modules.values() for name in designs)]
    assert "folds-noise" in names
    assert len(set(names)) == len(names)


def test_tuned_finds_a_better_set_of_columns_and_not_an_equal_one(module):
    design = module("comparing_methods").Comparison({"folds": 5}, auc=0.6, better_auc=0.95)
    on_auc, *_ = design(8)
    assert on_auc.studies == 8
    assert on_auc.false_alarms <= 1 / 8
    assert on_auc.power >= 7 / 8
