"""SPSS, Stata and SAS files are read by their own metadata."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import biomedpy
from biomedpy import InputError
from biomedpy.data.cases.encoding import encode_categories
from biomedpy.data.cells.cells import read_cells
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import Refusal

WRITERS = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}
ROWS = 40
DAY = 86_400
DAYS = (date(2021, 7, 1) - date(1960, 1, 1)).days
SECONDS = (datetime(2021, 7, 1, 13, 5, 9) - datetime(1960, 1, 1)).total_seconds()
SPSS_SECONDS = (datetime(2021, 7, 1, 13, 5, 9) - datetime(1582, 10, 14)).total_seconds()


def patients(**columns):
    return pd.DataFrame({"age": np.random.default_rng(0).normal(60, 9, ROWS), "y": np.arange(ROWS) % 2, **columns})


def formatted(path, values, formats):
    """A file with these values under each format, and the names of those columns."""
    names = [f"v{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(len(formats))]
    frame = patients(**dict.fromkeys(names, np.resize(np.array(values, float), ROWS)))
    WRITERS[path.suffix[1:]](frame, path, variable_format=dict(zip(names, formats, strict=True)))
    return names


@pytest.mark.parametrize(
    ("suffix", "formats", "stored", "text"),
    [
        ("dta", "%td %-td %d %dD_m_Y %tdnn/dd/CCYY %tdDayname,_Month_dd", DAYS, "2021-07-01"),
        ("dta", "%tw", 61 * 52 + 2, "2021-01-15"),
        ("dta", "%tm %tmCCYY-NN", 61 * 12 + 6, "2021-07-01"),
        ("dta", "%tq", 61 * 4 + 2, "2021-07-01"),
        ("dta", "%th", -3, "1958-07-01"),
        ("dta", "%tc %tC %tcDDmonCCYY_HH:MM %tcMon %tcHH:MM", 1000 * SECONDS, "2021-07-01 13:05:09"),
        ("dta", "%tcHH:MM:SS %tchh:MM_am", 47_109_000, "13:05:09"),
        ("dta", "%tbnyse", 500, "0000-00-00"),
        ("xpt", "DATE9. MONYY7. WORDDATX. YYQ6. YYMMDDD10. E8601DA10. YEAR4. EURDFDE. NLDATE20.", DAYS, "2021-07-01"),
        ("xpt", "DATETIME22.3 E8601DZ. NLDATM30. EURDFDT.", SECONDS, "2021-07-01 13:05:09"),
        ("xpt", "DTDATE9. DTMONYY. B8601DN.", SECONDS, "2021-07-01"),
        ("xpt", "TIME8. HHMM5. TOD. TIMEAMPM. E8601TZ.", 47_109, "13:05:09"),
        ("sav", "DATE11 ADATE10 EDATE8 JDATE7 SDATE10 QYR8 MOYR8 WKYR10", SPSS_SECONDS, "2021-07-01"),
        ("sav", "DATETIME23.2 YMDHMS19", SPSS_SECONDS, "2021-07-01 13:05:09"),
    ],
)
def test_dates_and_times_are_spelled_and_dropped(tmp_path, suffix, formats, stored, text):
    path = tmp_path / f"t.{suffix}"
    names = formatted(path, [stored, stored + 7, np.nan], formats.split())
    cells = read_cells(path)
    assert [cells.text(cells.named(name))[:3:2] for name in names] == [[text, ""] for _ in names]
    assert cells.numbers(2)[0] == stored  # for a model that took them as numbers
    table = biomedpy.read_table(path, "y")
    assert [note.column for note in table.warnings if note.code == "dates"] == names


@pytest.mark.parametrize(
    ("suffix", "formats"),
    [
        ("dta", "%9.0g %-12.2fc %tg %ty"),
        ("xpt", "BEST12. 8.2 DOLLAR8. DAYS. TIMEPT. YEARGRP. DATEFMT."),
        ("sav", "F8.2 DOT8 WKDAY3 MONTH9"),
    ],
)
def test_other_formats_leave_a_number(tmp_path, suffix, formats):
    path = tmp_path / f"t.{suffix}"
    names = formatted(path, [1, 5, 3], formats.split())
    cells = read_cells(path)
    assert [cells.text(cells.named(name))[:3] for name in names] == [["1", "5", "3"] for _ in names]


@pytest.mark.parametrize("far", [9_999_999, -9_999_999, 1e30])
def test_a_far_date_is_one_more_date(tmp_path, far):
    formatted(tmp_path / "t.dta", [far, *range(DAYS, DAYS + 9)], ["%td", "%tc", "%tw", "%th"])
    assert biomedpy.read_table(tmp_path / "t.dta", "y").frame.shape == (ROWS, 1)


@pytest.mark.parametrize(
    ("suffix", "formats", "values"),
    [
        ("sav", "TIME8 TIME11.2 DTIME12", [3600, DAY + 3600, 9 * DAY + 3600]),
        ("sav", "TIME8", [-60, 0, 90]),
        ("sav", "DTIME9 MTIME5", [30, 60, 90]),
        ("xpt", "TIME8. HHMM6. HOUR4. MMSS8.", [3600, DAY + 3600, 9 * DAY + 3600]),
    ],
)
def test_durations_are_amounts(tmp_path, suffix, formats, values):
    path = tmp_path / f"t.{suffix}"
    names = formatted(path, values, formats.split())
    frame = biomedpy.read_table(path, "y").frame
    assert [frame[name][:3].tolist() for name in names] == [values for _ in names]


def test_times_within_a_day_are_amounts_if_listed(tmp_path):
    [name] = formatted(tmp_path / "t.sav", [600, 5400, 7200], ["TIME5"])
    assert name not in biomedpy.read_table(tmp_path / "t.sav", "y").frame
    assert biomedpy.read_table(tmp_path / "t.sav", "y", numeric=name).frame[name][:3].tolist() == [600, 5400, 7200]


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
def test_a_float32_is_what_was_typed(tmp_path, suffix):
    frame = patients(bmi=np.resize([99.9, 21.3, 30.1, 25.5], ROWS), dose=np.resize([0.1, 0.3, np.nan], ROWS))
    frame = frame.astype({"bmi": np.float32, "dose": np.float32})
    path = tmp_path / f"t.{suffix}"
    if suffix == "dta":
        frame.to_stata(path, write_index=False)
    else:
        frame.to_parquet(path)
    table = biomedpy.read_table(path, "y", missing_in={"bmi": "99.9"}, categorical="dose").frame
    assert table.bmi.isna().sum() == ROWS / 4
    assert list(table.dose.cat.categories) == ["0.1", "0.3"]
    assert read_cells(path).level_codes(3, [str(float(np.float32(0.3))), "0.1"]) == [1, 0, -1]


@pytest.mark.parametrize("as_code", [float, str])
@pytest.mark.parametrize("labels", [{1: "I", 2: "II", 3: "III"}, {1: "mild", 4: "worst"}, {3: "moderate"}])
def test_a_labelled_cell_reads_the_same_in_any_extract(tmp_path, labels, as_code):
    stages = [1, 2, 3, 4]
    for extract in (stages, [3, 4], [1, 4], [3]):
        frame = pd.DataFrame({"stage": map(as_code, extract)})
        by_code = {as_code(code): label for code, label in labels.items()}
        pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels={"stage": by_code})
        cells = read_cells(tmp_path / "t.sav")
        levels = [labels.get(stage, str(stage)) for stage in stages]
        places = [stage - 1 for stage in extract]
        assert encode_categories(cells, 0, levels, missing=()).tolist() == places
        assert encode_categories(cells, 0, ["1", "2", "3", "4"], missing=()).tolist() == places
        assert cells.numbers(0).tolist() == extract


def test_a_code_is_not_taken_for_yes(tmp_path):
    labels = {"smokes": {1: "never", 2: "daily"}}
    pyreadstat.write_sav(pd.DataFrame({"smokes": [1, 2]}), tmp_path / "t.sav", variable_value_labels=labels)
    assert read_cells(tmp_path / "t.sav").level_codes(0, ["no", "yes"]) == [-1, -1]


def test_classes_that_labels_do_not_cover_are_named_by_their_codes(tmp_path):
    pyreadstat.write_sav(patients(), tmp_path / "t.sav", variable_value_labels={"y": {1: "dead"}})
    assert biomedpy.read_table(tmp_path / "t.sav", "y").summary["classes"] == {"0": 20, "1": 20}


@pytest.mark.parametrize(
    ("label", "is_no_answer"),
    [
        ("Refused", True),
        ("9 = Don't know / not sure", True),
        ("Not measured", True),
        ("Not limited", False),
        ("No missing teeth", False),
        ("Missing teeth", False),
    ],
)
def test_a_code_that_is_labelled_as_no_answer(tmp_path, label, is_no_answer):
    frame = patients(days=np.resize([0, 2, 5, 7, 9], ROWS))
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels={"days": {9: label}})
    notes = [
        note for note in biomedpy.read_table(tmp_path / "t.sav", "y").warnings if note.code == "undeclared-missing"
    ]
    assert len(notes) == is_no_answer


@pytest.mark.parametrize(("remedy", "highest"), [(0, 7), (1, 9)])
def test_each_remedy_for_such_a_code_works(tmp_path, remedy, highest):
    frame = patients(days=np.resize([0, 2, 5, 7, 9], ROWS))
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels={"days": {9: "Refused"}})
    with pytest.raises(Refusal) as refusal:
        load_table(tmp_path / "t.sav", TableOptions.of("y"))
    [note] = refusal.value.notes
    table = load_table(tmp_path / "t.sav", TableOptions.of("y", **note.remedies[remedy].options))
    assert np.nanmax(table.values[:, 1]) == highest


def library(path, version, members, whole_files=False):
    content = b""
    for name, frame in members.items():
        pyreadstat.write_xport(frame, path, table_name=name, file_format_version=version)
        content += path.read_bytes()[240 if content and not whole_files else 0 :]  # past the library's own header
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("version", "whole_files"), [(5, False), (8, False), (5, True)])
def test_the_member_with_the_label_is_read(tmp_path, version, whole_files):
    members = {"AE": pd.DataFrame({"term": ["rash", "cough", "fever"]}), "DM": patients(), "VS": patients()[["age"]]}
    path = library(tmp_path / "t.xpt", version, members, whole_files)
    cells = read_cells(path, expect=["y"])
    np.testing.assert_allclose(cells.numbers(0), patients().age)
    assert [note.code for note in cells.notes] == ["chosen-sheet"]
    assert read_cells(path, sheet="1", strict=["sheet"]).text(0) == ["rash", "cough", "fever"]


def test_members_that_could_each_be_the_table_need_a_choice(tmp_path):
    path = library(tmp_path / "t.xpt", 5, {"FIRST": patients(), "SECOND": patients()[:30]})
    with pytest.raises(SheetNeededError, match="2 datasets"):
        biomedpy.read_table(path, "y")
    assert len(biomedpy.read_table(path, "y", sheet="second").frame) == 30
    with pytest.raises(InputError, match="Did you mean FIRST"):
        biomedpy.read_table(path, "y", sheet="frist")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("latin-1", "é"),
        ("iso8859_15", "€"),
        ("utf_8", "é"),
        ("utf-8-sig", "é"),
        ("euc_kr", "남"),
        ("sjis", "男"),
        ("windows_1251", "ж"),
        ("koi8_r", "ж"),
        ("mac_roman", "é"),
    ],
)
def test_encodings_go_by_pythons_names(tmp_path, encoding, word):
    pyreadstat.write_xport(pd.DataFrame({"sex": ["QQQQQQ"], "age": [61]}), tmp_path / "t.xpt")
    encoded = word.encode(encoding.removesuffix("-sig")).ljust(6)
    (tmp_path / "t.xpt").write_bytes((tmp_path / "t.xpt").read_bytes().replace(b"QQQQQQ", encoded))
    assert read_cells(tmp_path / "t.xpt", encoding=encoding).text(0) == [word]


def test_an_unknown_encoding_is_not_called_damage(tmp_path):
    pyreadstat.write_sav(patients(), tmp_path / "t.sav")
    with pytest.raises(InputError, match="not an encoding"):
        read_cells(tmp_path / "t.sav", encoding="klingon")
