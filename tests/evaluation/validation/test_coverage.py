"""A small version of benchmarks/validation_coverage.py."""

import runpy
from pathlib import Path

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "validation_coverage.py"))
Design, coverage = SCRIPT["Design"], SCRIPT["coverage"]


def test_intervals_hold_the_truth_if_they_know_of_the_groups():
    for design in Design(300), Design(100, 5):
        assert all(0.9 <= share < 1 for share in coverage(design, 120).values())
    assert coverage(Design(100, 5, grouped=False), 60)["calibration_slope"] < 0.85


def test_the_pooled_auc_holds_the_sites_mean():
    assert coverage(Design(80, 3, sites=4, tau=0.3), 80)["pooled_auc"] >= 0.88
