"""A fault is found under other names, in other languages and with other numbers."""

import numpy as np
import pytest
from support.dependent_rows import findings, inputs_of, load, patients, remedy_of

ROWS = 300


@pytest.mark.parametrize("name", ["tiempo_seguimiento", "suivi_mois", "Nachbeobachtungszeit", "sopravvivenza mesi"])
def test_follow_up_time_is_refused_in_other_languages(name):
    random = np.random.default_rng(0)
    events, ends = random.exponential(60, ROWS), random.uniform(5, 50, ROWS)
    frame = patients(ROWS).assign(y=(events < ends).astype(int), **{name: np.minimum(events, ends).round(1)})
    assert findings(frame) == [("follow-up-time", name)]


def test_a_stay_that_only_the_ill_have_is_a_leak():
    frame = patients(ROWS)
    assert findings(frame.assign(icu_days=frame.y * (1 + frame.index % 19))) == [("label-leak", "icu_days")]


@pytest.mark.parametrize(("name", "code"), [("RID", "alike-subjects"), ("Patientennummer", "repeated-id")])
def test_patients_numbers_may_have_gaps_and_come_in_any_order(name, code):
    frame = patients(100, 4, spread=1)
    frame[name] = frame.index // 4 * 7 + 3
    assert findings(frame.sample(frac=1, random_state=0)) == [(code, name)]


def test_rows_are_seen_to_be_spread_whatever_the_name_and_place_of_the_id():
    frame = patients(60, 2).assign(wer=lambda each: each.index // 2, wann=["before", "after"] * 60)
    frame.loc[frame.wann == "before", "y"] = np.nan
    frame.loc[frame.wann == "after", ["m0", "m1", "m2", "m3"]] = np.nan
    frame["m0"] = frame.m0.round()
    assert findings(frame) == [("spread-rows", "wer")]
    assert remedy_of(frame, "spread-rows") == {"trust": ["wann"]}


def test_trusted_sets_do_not_come_back_as_copies():
    random = np.random.default_rng(0)
    sets = np.arange(ROWS) // 2
    frame = patients(ROWS, columns=1).drop(columns="m0").assign(y=np.arange(ROWS) % 2, pair=sets)
    frame["age"] = random.integers(45, 80, ROWS)[sets]
    frame["sex"] = random.integers(2, size=ROWS)[sets]
    frame["exposed"] = random.integers(2, size=ROWS)
    frame["smokes"] = random.integers(2, size=ROWS)[sets]
    assert load(frame, trust="pair").groups is None


@pytest.mark.parametrize(
    ("name", "code", "is_refused"),
    [("x", -9, True), ("parity", -1, True), ("x", -1, False), ("stage_change", -1, False)],
)
def test_a_negative_code_among_counts(name, code, is_refused):
    counts = np.random.default_rng(0).poisson(1.5, ROWS)
    counts[:20] = code
    assert bool(findings(patients(ROWS).assign(**{name: counts}))) == is_refused


@pytest.mark.parametrize(("name", "is_input"), [("folio", False), ("rank", True)])
def test_serial_numbers_of_several_widths_are_no_input(name, is_input):
    frame = patients(80).assign(**{name: np.random.default_rng(1).permutation(80) + 1})
    assert (name in inputs_of(load(frame))) == is_input


@pytest.mark.parametrize(
    ("name", "options", "is_input"), [("seen", {}, False), ("seen", {"numeric": "seen"}, True), ("cost", {}, True)]
)
def test_a_spreadsheets_serial_dates_are_no_input(name, options, is_input):
    frame = patients(ROWS).assign(**{name: np.random.default_rng(0).integers(43_000, 44_500, ROWS)})
    assert (name in inputs_of(load(frame, **options))) == is_input


def test_a_box_that_most_patients_tick_is_an_input():
    frame = patients(ROWS).assign(cough=np.where(np.arange(ROWS) % 7, "Ja", ""))
    assert "cough" in inputs_of(load(frame))


def test_replicates_numbered_in_tenths_are_grouped_under_any_name():
    frame = patients(40, 4, spread=0.5).assign(specimen=[float(f"{11 + row // 4}.{1 + row % 4}") for row in range(160)])
    assert findings(frame) == [("replicate-ids", "specimen")]
    assert "specimen" not in inputs_of(load(frame))


def test_a_pile_at_999_is_a_code_beside_a_skewed_marker():
    values = np.random.default_rng(0).lognormal(5, 0.5, ROWS).round()
    values[:22] = [999] * 15 + [480, 510, 530, 560, 600, 640, 690]
    assert findings(patients(ROWS).assign(x=values)) == [("unknown-code", "x")]
