"""The layouts in which a row is no case are refused wherever an estimate rests on them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.findings import refused

from biomedpy import analyse_roc, validate

COMMANDS = pytest.mark.parametrize(
    "judge",
    [
        lambda table, **options: validate(table, "y", risk="p", **options),
        lambda table, **options: analyse_roc(table, "y", "p", **options),
    ],
    ids=["validate", "roc"],
)


def patients(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 5)).round(3), columns=["urea", "crp", "pulse", "weight", "sodium"])
    risks = expit(frame.urea - frame.crp).round(4)
    return frame.assign(p=risks, y=(random.random(rows) < risks).astype(int))


@COMMANDS
@pytest.mark.parametrize("columns", [["p"], ["smoker", "stage", "p"]])
def test_a_tallied_table_is_refused_unless_its_counts_are_trusted(judge, columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"smoker": random.integers(2, size=2000), "stage": random.integers(1, 5, 2000)})
    frame["p"] = expit(0.7 * frame.smoker + 0.5 * frame.stage - 2).round(3)
    frame["y"] = (random.random(2000) < frame.p).astype(int)
    tallied = frame.value_counts([*columns, "y"]).reset_index()
    assert refused(judge, tallied) == {("tallied-rows", "count")}
    assert judge(tallied, trust="count").summary["n_dropped"] == 0


@COMMANDS
def test_stacked_imputations_are_refused(judge):
    random = np.random.default_rng(0)
    frame = patients(80).assign(id=np.arange(80))
    copies = []
    for number in range(1, 6):
        crp = frame.crp.mask(frame.index % 4 == 0, random.normal(size=80).round(3))
        copies.append(frame.assign(imputation=number, crp=crp, p=expit(frame.urea - crp).round(4)))
    assert [code for code, _ in refused(judge, pd.concat(copies))] == ["stacked-imputations"]


@COMMANDS
def test_rows_made_from_other_rows_are_refused(judge):
    random = np.random.default_rng(0)
    frame = patients(200).drop(columns="p")
    frame = frame[(frame.y == 0) | (frame.index < 70)]
    ill = frame[frame.y == 1].to_numpy()
    nearest = np.argsort(((ill[:, None] - ill) ** 2).sum(axis=2), axis=1)
    starts = random.integers(len(ill), size=70)
    ends = nearest[starts, random.integers(1, 6, 70)]
    made = ill[starts] + random.random((70, 1)) * (ill[ends] - ill[starts])
    both = pd.concat([frame, pd.DataFrame(made, columns=frame.columns)]).astype({"y": int})
    assert refused(judge, both.assign(p=expit(both.urea - both.crp))) == {("interpolated-rows", None)}


@COMMANDS
def test_values_in_other_rows_than_the_label_are_refused_only_if_they_are_used(judge):
    frame = patients(100).assign(record_id=np.arange(100))
    baseline = frame.drop(columns="y").assign(event="baseline")
    apart = pd.concat([baseline, frame[["record_id", "y"]].assign(event="discharge")]).sort_values("record_id")
    assert "spread-rows" in {code for code, _ in refused(judge, apart)}
    together = pd.concat([baseline.drop(columns="p"), frame[["record_id", "y", "p"]].assign(event="discharge")])
    assert judge(together.sort_values("record_id")).summary["n_dropped"] == 100
