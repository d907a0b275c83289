"""Tables whose rows are no cases are refused, and their lookalikes are not."""

import numpy as np
import pandas as pd
import pytest
from support.dependent_rows import findings, load, patients, remedy_of
from support.findings import refused

from biomedpy import InputError


def tallied(name, columns=3):
    cases = pd.DataFrame(np.random.default_rng(0).integers(3, size=(2000, columns))).add_prefix("q")
    return cases.assign(y=cases.index % 2).value_counts().reset_index(name=name)


@pytest.mark.parametrize(("name", "columns"), [("Freq", 1), ("n", 6), ("Anzahl", 3), ("wt", 4)])
def test_tallied_rows_are_refused(name, columns):
    frame = tallied(name, columns)
    assert ("tallied-rows", name) in refused(load, frame)
    assert ("tallied-rows", name) not in findings(frame, **remedy_of(frame, "tallied-rows"))


def test_a_count_of_each_patient_is_no_tally():
    random = np.random.default_rng(0)
    assert not findings(patients(100).assign(count=random.poisson(4, 100)))
    assert not findings(pd.DataFrame(random.integers([2, 3, 30, 2], size=(100, 4)), columns=["a", "b", "n", "y"]))


def long(test, result):
    wide = patients(50, columns=3).set_axis(["sodium", "urea", "ferritin", "y"], axis=1).add([140, 6, 60, 0])
    return wide.assign(patient_id=wide.index, age=40 + wide.index).melt(
        ["patient_id", "age", "y"], var_name=test, value_name=result
    )


@pytest.mark.parametrize(("test", "result"), [("test", "value"), ("LBTESTCD", "LBSTRESN"), ("analyte", "conc")])
def test_a_row_for_each_test_is_refused(test, result):
    frame = long(test, result)
    assert ("long-layout", result) in refused(load, frame)
    assert ("long-layout", result) not in findings(frame, **remedy_of(frame, "long-layout"))


def test_a_long_layout_without_an_id_is_known_by_its_names():
    assert ("long-layout", "value") in refused(load, long("variable", "value").drop(columns="patient_id"))


def test_one_result_for_each_patient_or_visit_is_no_long_layout():
    frame = patients(120).rename(columns={"m0": "result"})
    assert not findings(frame.assign(test=np.take(["Roche", "Abbott"], frame.index % 2)))
    frame = frame[["result", "y"]].assign(patient_id=frame.index // 3, visit=np.tile(["first", "mid", "last"], 40))
    assert findings(frame) == [("repeated-id", "patient_id")]


def events(patient="record_id", label_everywhere=False):
    """The baseline is on a patient's first row, and the label on the last. Every row has a weight."""
    frame = patients(40, 3, spread=1, columns=4)
    visit = frame.index % 3
    frame.insert(0, patient, frame.index // 3 + 1)
    frame.insert(1, "event", np.take(["baseline", "month_6", "month_12"], visit))
    frame.loc[visit > 0, ["m0", "m1", "m2"]] = np.nan
    return frame if label_everywhere else frame.assign(y=frame.y.where(visit == 2))


@pytest.mark.parametrize("patient", ["record_id", "Teilnehmer"])
@pytest.mark.parametrize("label_everywhere", [False, True])
@pytest.mark.parametrize("has_event", [False, True])
def test_values_spread_over_rows_are_refused(patient, label_everywhere, has_event):
    frame = events(patient, label_everywhere).drop(columns=[] if has_event else ["event"])
    assert refused(load, frame) == {("spread-rows", patient)}
    assert load(frame, **remedy_of(frame, "spread-rows")).features


def test_the_event_is_named_even_where_no_input_is_left():
    with pytest.raises(InputError, match=r'"record_id".*"event"'):
        load(events().drop(columns="m3"))


def test_visits_with_missing_values_are_not_spread():
    frame = patients(60, 3, spread=1)
    frame = frame.mask(np.random.default_rng(0).uniform(size=frame.shape) < 0.5).assign(patient_id=frame.index // 3)
    assert findings(frame) == [("repeated-id", "patient_id")]


def test_a_column_that_cannot_be_read_hides_no_refusal():
    frame = events(label_everywhere=True)
    frame = frame.assign(a=frame.m3.mask(frame.index == 4, np.inf), b=frame.m3.mask(frame.index == 7, np.inf))
    with pytest.raises(InputError, match=r'(?s)row 5, column "a".*row 8, column "b".*"record_id"'):
        load(frame)
