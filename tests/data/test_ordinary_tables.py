"""A small part of benchmarks/ordinary_tables.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "ordinary_tables.py"))


@pytest.mark.parametrize(
    ("seeds", "rows", "columns"), [(range(70), None, None), (range(2), 10_000, None), (range(2), 100, 500)]
)
def test_ordinary_tables_pass_in_peace(seeds, rows, columns):
    alarms = {seed: SCRIPT["false_alarms"](SCRIPT["ordinary_table"](seed, rows, columns)[1]) for seed in seeds}
    assert not {seed: codes for seed, codes in alarms.items() if codes}
