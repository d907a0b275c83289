"""A new engine is one file, and a new way to split is one class. Each needs one registering line, and nothing else."""

import ast
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import t as student
from sklearn.metrics import roc_auc_score
from support.toy_engine import NEAREST_MEAN

import biomedpy
from biomedpy._utils.settings import whole
from biomedpy.data.bundled import load_bundled
from biomedpy.engines import ENGINES
from biomedpy.resampling import designs


@dataclass(frozen=True)
class EveryNth(designs.TestRows):
    every: int
    dependence = designs.Dependence.OVERLAPPING

    def fold_numbers(self, table):
        return range(1, self.every + 1)

    def divide(self, table, fold, random):
        tested = table.rows % self.every == fold - 1
        return table.rows[tested], table.rows[~tested]


def test_a_toy_engine_and_a_toy_split_reach_the_results_and_the_paired_table(monkeypatch, tmp_path):
    monkeypatch.setitem(ENGINES, "nearest", NEAREST_MEAN)
    monkeypatch.setitem(designs.SPLIT_KEYS, "every", designs.SplitKey(whole(2, 9), "test every nth row", EveryNth))

    study = {"datasets": "haber", "split": {"every": 4}, "prepare": {"scale": "none"}}
    run = biomedpy.explore(study | {"engines": {"nearest": {"power": [1, 2]}, "logreg": {}}}, tmp_path, progress=False)
    results, table = run.results, load_bundled("haber")
    assert results["every"].tolist() == [4] * 12 and results["power"].dropna().tolist() == [1, 2] * 4
    ours = results[results["power"] == 2]["test_auc"].to_numpy()
    train, test = table.rows % 4 != 0, table.rows % 4 == 0
    distances = [
        ((table.values[test] - table.values[train & (table.labels == k)].mean(axis=0)) ** 2).sum(axis=1) for k in (0, 1)
    ]
    assert ours[0] == pytest.approx(roc_auc_score(table.labels[test], distances[0] - distances[1]), abs=1e-3)

    row = run.table("paired").set_index("candidate").loc["nearest (power=2)"]
    gaps = ours - results[results["engine"] == "logreg"]["test_auc"].to_numpy()
    error = np.sqrt(gaps.var(ddof=1) * (1 / 4 + 1 / 3))
    assert (row["test"], row["splits"]) == ("corrected t", 4)
    assert row["p_unadjusted"] == pytest.approx(2 * student.sf(abs(gaps.mean()) / error, 3), rel=1e-3)
    assert "nearest" in run.text and "nearest" in (tmp_path / "report.html").read_text()


def test_no_code_outside_engines_and_papers_compares_with_an_engines_name():
    tests = [
        (path.name, node)
        for path in Path(biomedpy.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Compare) and not {"engines", "papers"} & set(path.parts)
    ]
    named = [
        name
        for name, node in tests
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in ENGINES
    ]
    assert len(tests) > 100 and named == []
