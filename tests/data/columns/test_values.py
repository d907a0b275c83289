"""Cells with one meaning are read, and a column that may be wrong draws a remark."""

import ast
import re

import numpy as np
import pandas as pd
import pytest

import biomedpy
from biomedpy import InputError
from biomedpy.data.load import inspect_table
from biomedpy.data.options import TableOptions

ROWS = 90
RANDOM = np.random.default_rng(0)
NOISE, AGES = RANDOM.normal(size=ROWS).round(3), RANDOM.integers(30, 86, ROWS)
LAB = RANDOM.normal(140, 12, ROWS).round(1)


def frame_with(cells, name="x"):
    cells = np.resize(np.array(cells, dtype=object), ROWS).astype(str)
    return pd.DataFrame({"noise": NOISE, name: cells, "y": np.arange(ROWS) // 7 % 2})


def read(cells, name="x", **options):
    return biomedpy.read_table(frame_with(cells, name), "y", **options)


def notes(frame, **options):
    return inspect_table(frame, TableOptions.of("y", **options)).notes


def codes(frame, **options):
    return [note.code for note in notes(frame, **options)]


def with_some(values, *others, each=5):
    return [*np.repeat(np.array(others, dtype=object), each), *values[each * len(others) :]]


def suggested(note):
    """The options that a note gives ready to use."""
    options = {}
    for name, value in re.findall(r"`(\w+)=('[^`]+')`", note.evidence):
        options.setdefault(name, []).append(ast.literal_eval(value))
    return options


@pytest.mark.parametrize(("values", "far"), [(LAB, 0), (AGES, 150)])
def test_a_far_value_is_named_with_an_option_that_removes_it(values, far):
    cells = with_some(values, far)
    (note,) = notes(frame_with(cells))
    assert (note.code, note.column) == ("far-values", "x")
    mended = read(cells, **suggested(note))
    assert mended.warnings == []
    assert mended.frame.x.isna().sum() == 5


@pytest.mark.parametrize(("other", "code"), [(LAB / 18, "two-units"), (LAB * 1.8 + 400, "two-clusters")])
def test_two_clusters_are_two_units_where_a_conversion_joins_them(other, code):
    (note,) = notes(frame_with([*other[:12].round(2), *LAB[12:]]))
    assert (note.code, note.column) == (code, "x")
    assert f"12 from {other[:12].round(2).min():g}" in note.evidence
    assert not re.search(r"\d", note)


def test_ordinary_columns_seldom_draw_a_warning():
    random, columns = np.random.default_rng(1), {}
    for at in range(40):
        columns[f"skewed {at}"] = np.exp(random.normal(size=200) * random.uniform(0.2, 2)).round(2)
        columns[f"count {at}"] = random.negative_binomial(1, random.uniform(0.05, 0.8), 200)
        columns[f"whole {at}"] = (random.uniform(20, 900) * np.exp(random.normal(size=200) * 0.3)).round()
        columns[f"zeros {at}"] = columns[f"skewed {at}"] * (random.random(200) < 0.5)
        columns[f"change {at}"] = random.integers(-1, 5, 200)
    table = pd.DataFrame(columns | {"y": np.arange(200) % 2}).astype(str)
    assert len(biomedpy.read_table(table, "y").warnings) <= 2


@pytest.mark.parametrize(
    ("cells", "first", "code"),
    [
        (
            with_some(LAB, "181 H", "95.5L", "190 (HH)", "90 \u2193", "170*", each=1),
            [181, 95.5, 190, 90, 170],
            "flags",
        ),
        (["5,9 H", "3,1 L", "4,2", "4,6", "4,0"], [5.9, 3.1, 4.2], "flags"),
        (["<0.02 L", "0.4", "1.2", "0.8"], [0.02, 0.4], "limits"),
        (with_some(AGES, "89+", each=20), [89], "limits"),
        (["<5", "<5", "6", "8", "12", "5"], [5, 5, 6], "limits"),
        (["1:16", "1:256", "<1:8", "1:32"], [16, 256, 8, 32], "number-form"),
        (["1/40", "1/80", "1/320"], [40, 80, 320], "number-form"),
        (with_some(AGES % 3, "IV", each=3), [np.nan], "words-as-missing"),
        (["007", "7", "120", "0450"], [7, 7, 120], "leading-zeros"),
        (["042.1", "250.0", "401.9"], [42.1, 250], "leading-zeros"),
        (["1,3", "2", "2,10", "4"], [1.3, 2], "ticked-boxes"),
    ],
)
def test_cells_that_are_read_with_a_remark(cells, first, code):
    np.testing.assert_array_equal(read(cells).frame.x[: len(first)], first)
    assert code in codes(frame_with(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1+", "2+", "3+"],
        ["0", "1", "2", "3+"],
        ["1", "2", ">2"],
        ["1 L", "2 L", "3 L"],
        ["1:1", "1:2", "1:3"],
        ["<40", "40-59", "60+"],
        ["1", "2", "3H", "2L"],
        ["1:40", "1:80", "1:160", "negative"],
    ],
)
def test_grades_and_bands_stay_categories(cells):
    assert sorted(read(cells).frame.x.cat.categories) == sorted(cells)


def test_times_and_decimal_commas_are_not_taken_for_titres_or_boxes():
    assert codes(frame_with(["1:10", "1:20", "1:40", "2:15"])) == ["dates"]
    assert "ticked-boxes" not in codes(frame_with(["1,5", "2", "3,5", "4,1"]))


@pytest.mark.parametrize(("name", "start"), [("rownames", 1), ("row_id", 500), ("Obs", 0), ("S.No", 1)])
def test_row_counters_are_dropped_unless_listed_as_numeric(name, start):
    assert list(read(np.arange(ROWS) + start, name).frame) == ["noise"]
    assert list(read(np.arange(ROWS) + start, name, numeric=name).frame) == ["noise", name]


def test_a_first_column_that_counts_the_rows_is_dropped_whatever_its_name():
    frame = pd.DataFrame({"lfd": np.arange(ROWS) + 1, "noise": NOISE, "y": [0, 1, None] * (ROWS // 3)})
    assert list(biomedpy.read_table(frame, "y").frame) == ["noise"]


def test_numeric_reads_a_column_whatever_it_looks_like():
    np.testing.assert_array_equal(read(["1", "2", "3a", "lost"], numeric="x").frame.x[:4], [1, 2, np.nan, np.nan])
    assert read(["5 mg", "7.5mg", "10 MG"], numeric="x").frame.x[:3].tolist() == [5, 7.5, 10]
    assert read(["007", "12"], numeric="x").warnings == []
    for cells in ["5 mg", "1 g"], ["low", "high"]:
        with pytest.raises(InputError, match="is not a number, and no cell is"):
            read(cells, numeric="x")


@pytest.mark.parametrize("kind", ["float32", "Float32", "float32[pyarrow]", "float64"])
def test_codes_match_at_the_columns_own_precision(kind):
    frame = pd.DataFrame({"x": pd.Series(with_some(LAB, 999.9), dtype=kind), "y": np.arange(ROWS) % 2})
    assert notes(frame)[0].remedies[0].options == {"missing_in": {"x": ["999.9"]}}
    for options in {"missing": 999.9}, {"missing_in": "x=999.9"}, {"missing": 999.9, "categorical": "x"}:
        assert biomedpy.read_table(frame, "y", **options).frame.x.isna().sum() == 5


def test_many_warnings_of_one_kind_are_condensed():
    frame = pd.DataFrame({f"x{at}": with_some(np.roll(LAB, at), 0) for at in range(50)} | {"y": np.arange(ROWS) % 2})
    far = [note for note in notes(frame) if note.code == "far-values"]
    assert [note.column for note in far] == ["x0", "x1", "x2", None]
    assert "47 more" in far[-1]


def test_counts_and_a_row_for_each_test_are_no_cases():
    tally = pd.MultiIndex.from_product([["f", "m"], [1, 2, 3], [0, 1]], names=["sex", "stage", "y"]).to_frame(False)
    assert codes(tally.assign(Freq=AGES[:12]))[0] == "tallied-rows"
    assert read(AGES, "count").warnings == []
    long = pd.DataFrame({"analyte": np.resize(["Na", "K", "Cl"], ROWS), "value": LAB, "y": np.arange(ROWS) // 3 % 2})
    assert codes(long)[0] == "long-layout"
