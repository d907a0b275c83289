"""What is done to a column without asking: results too low to measure, boxes, and identifiers."""

import numpy as np
import pytest

from biomedpy.data.cells.cells import read_cells
from biomedpy.data.columns.boxes import with_blanks
from biomedpy.data.columns.kinds import read_if_sound
from biomedpy.data.columns.undetected import value_below, with_undetected
from biomedpy.data.table import Feature
from tests.support.columns import LABELS, ROWS, findings, loaded, refusal, table_with, with_each_remedy, with_some

RANDOM = np.random.default_rng(0)
LOADS = np.exp(RANDOM.normal(6, 1.2, ROWS)).round(1)
IS_TICKED = RANDOM.random(ROWS) < 0.3
PATIENTS = np.arange(ROWS) // 5


@pytest.mark.parametrize(
    "word",
    ["Not detected", "ND", "n.d.", "BDL", "<LOD", "< LLOQ", "negative", "Undetectable", "HIV-1 RNA not detected"],
)
@pytest.mark.parametrize("rows", [1, 60, 285])
def test_a_result_too_low_to_measure_ranks_below_every_measurement(word, rows):
    table = loaded(table_with(with_some(LOADS, word, each=rows)))
    undetected = table.features[1].undetected
    assert 0 < undetected < LOADS[rows:].min()
    assert table.values[:, 1].tolist() == [undetected] * rows + LOADS[rows:].tolist()
    assert [note.code for note in table.notes] == ["undetected"]


@pytest.mark.parametrize(
    ("lowest", "typical", "expected"),
    [(17, 1100, 8), (0.037, 2, 0.01), (135.2, 140, 134), (0, 40, -10), (-2.31, 0, -2.9)],
)
def test_its_value_is_round_and_no_outlier(lowest, typical, expected):
    assert value_below(lowest, typical) == expected


def test_other_words_stay_missing_and_so_does_a_weight_that_was_not_done():
    mixed = loaded(table_with(with_some(LOADS, "BDL", "haemolysed")))
    assert np.flatnonzero(np.isnan(mixed.values[:, 1])).tolist() == [5, 6, 7, 8, 9]
    assert findings(table_with(with_some(LOADS, "ND"), "weight")) == [("words-as-missing", "weight")]


def test_new_cases_read_the_words_as_training_did():
    cells = read_cells(table_with(["bdl", "12", "lost", None], labels=LABELS[:4]))
    parsed = with_undetected(cells, 1, cells.parse(1), 0.5)
    np.testing.assert_array_equal(parsed.values, [0.5, 12, np.nan, np.nan])
    assert parsed.words.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("name", "values", "word"), [("x", LOADS, "TNTC"), ("Ct", RANDOM.uniform(15, 38, ROWS).round(1), "Not detected")]
)
def test_a_result_above_the_range_is_refused(name, values, word):
    frame = table_with(with_some(values, word), name)
    assert refusal(frame).code == "above-range"
    highest, unknown = with_each_remedy(frame)
    assert highest.values[0, 1] > values[5:].max()
    assert np.isnan(unknown.values[0, 1])


@pytest.mark.parametrize(
    ("tick", "blank"),
    [("Asthma", None), ("x", None), ("Checked", None), ("Yes", "-"), ("1", None), ("\u2713", None), ("1", "NA")],
)
def test_a_box_is_yes_or_no_with_blank_first(tick, blank):
    table = loaded(table_with([tick if is_ticked else blank for is_ticked in IS_TICKED]))
    assert table.features[1].blank_level == 0
    np.testing.assert_array_equal(table.values[:, 1], IS_TICKED)


@pytest.mark.parametrize(
    "cells",
    [
        with_some(["Yes"] * ROWS, None),
        with_some(["ward 4"] * ROWS, None, each=30),
        with_some(["1"] * ROWS, "NA", each=90),
        with_some(["2.5"] * ROWS, None, each=200),
        with_some(["No"] * ROWS, None, each=200),
    ],
)
def test_a_constant_with_missing_values_is_dropped(cells):
    assert findings(table_with(cells)) == [("constant-or-blank", "x")]


def test_new_cases_may_export_a_box_in_another_way():
    cells = read_cells(table_with(["Asthma", None, "0", "Checked", "?", "maybe"], labels=LABELS[:6]))
    by_level = np.array([1, np.nan, -1, -1, np.nan, -1])
    codes = with_blanks(cells, 1, by_level, Feature("x", ("blank", "Asthma"), blank_level=0))
    np.testing.assert_array_equal(codes, [1, 0, 0, 1, np.nan, -1])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", RANDOM.permutation(ROWS) + 4_400_123),
        ("x", np.arange(ROWS) + 100_000 * (1 + LABELS)),
        ("x", RANDOM.choice(np.arange(20_000, 21_000), ROWS, replace=False)),
        ("x", RANDOM.integers(4 * 10**9, 5 * 10**9, ROWS)),
        ("x", RANDOM.integers(10**6, 10**7, ROWS)),
        ("x", [f"{number:06d}" for number in RANDOM.permutation(ROWS)]),
        ("Hospital No.", RANDOM.integers(100, 10**6, ROWS)),
        ("kit_number", RANDOM.integers(10**4, 10**5, ROWS)),
        ("x", [f"doctor{patient % 8}@example.org" for patient in PATIENTS]),
        ("surname", [f"Name{chr(97 + patient % 26)}" for patient in PATIENTS]),
    ],
)
def test_an_identifier_is_dropped_unless_it_is_trusted(name, cells):
    assert ("identifier", name) in findings(table_with(cells, name))
    assert [feature.name for feature in loaded(table_with(cells, name), trust=name).features] == ["noise", name]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", RANDOM.normal(250_000, 40_000, ROWS).round()),
        ("x", RANDOM.normal(4_800_000, 400_000, ROWS).round()),
        ("x", RANDOM.integers(150_000, 450_000, ROWS)),
        ("x", RANDOM.integers(100, 200, ROWS)),
        ("x", RANDOM.integers(1000, 5000, ROWS)),
        ("read_count", RANDOM.integers(10**7, 10**8, ROWS)),
        ("copy_number", RANDOM.integers(1000, 10_000, ROWS)),
    ],
)
def test_a_doubtful_number_stays_an_input(name, cells):
    assert len(loaded(table_with(cells, name)).features) == 2


@pytest.mark.parametrize(
    "own", [[f"Ann {chr(65 + at % 26)}{chr(97 + at // 26)}" for at in range(60)], range(7001, 7061)]
)
def test_patients_are_counted_where_a_column_repeats_with_them(own):
    frame = table_with(np.array(own)[PATIENTS])
    assert read_if_sound(read_cells(frame), 1, ()) is not None
    assert read_if_sound(read_cells(frame), 1, (), groups=PATIENTS) is None
    assert read_if_sound(read_cells(frame.assign(patient_id=PATIENTS)), 1, ()) is None


def test_a_category_that_patients_share_is_no_identifier():
    frame = table_with([f"ward {chr(65 + patient % 15)}" for patient in PATIENTS])
    assert read_if_sound(read_cells(frame), 1, (), groups=PATIENTS) is not None
