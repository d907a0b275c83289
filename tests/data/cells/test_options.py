"""The options that say what is so: each acts, or says that it cannot."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import biomedpy
from biomedpy import InputError
from biomedpy.cli import app
from biomedpy.data.formats.decoding import ASSUMED
from biomedpy.data.load import inspect_table
from biomedpy.data.options import TableOptions
from biomedpy.exploration.reader import read_plan

FRAME = pd.DataFrame(
    {
        "glucose": [0, 90.5, 120, 101, 0, 88] * 4 + np.arange(24) // 6 * np.resize([0, 1, 1, 1, 0, 1], 24),
        "births": [0, 1, 2] * 8,
        "ratio a:b": ["1:2", "high", "3", "4.5"] * 6,
        "сторона": ["левая", "правая"] * 12,
        "y": [0, 0, 1, 1, 1, 0, 1, 0] * 3,
    }
)
FLAGS = ["--missing-in", "glucose=0", "--recode", "ratio a:b:1:2=0.5", "--recode", "3:HIGH=6", "--numeric", "2"]
FLAGS += ["--encoding", "cp1251", "--transpose", "--duplicates", "keep", "--label", "y"]


@pytest.fixture
def awkward(tmp_path):
    FRAME.T.to_csv(tmp_path / "t.csv", header=False, encoding="cp1251")
    return tmp_path / "t.csv"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def notes(source, **options):
    return inspect_table(source, TableOptions.of("y", **options)).notes


def test_flags_reach_the_table_and_the_exploration_that_init_writes(awkward, tmp_path):
    glucose, births, ratio, side = json.loads(run("data", awkward, *FLAGS, "--json"))["features"]
    assert (glucose["missing"], births["missing"], ratio["mean"]) == (8, 0, 3.5)
    assert side["levels"] == {"левая": 12, "правая": 12}
    run("init", awkward, *FLAGS, "--out", tmp_path / "s.yaml")
    (dataset,) = read_plan(tmp_path / "s.yaml").datasets
    np.testing.assert_array_equal(dataset.table.values[:2], [[np.nan, 0, 0.5, 0], [90.5, 1, 6, 1]])
    assert dataset.files == (str(awkward),)
    assert dataset.options.duplicates == "keep"


def test_recodes_are_simultaneous_and_serve_labels_and_categories():
    recode = {"births": {1: 2, 2: 1, 0: None}, "y": {0: "well", 1: "ill"}, "сторона": {"левая": "left"}}
    table = biomedpy.read_table(FRAME, "y", positive="ill", recode=recode)
    np.testing.assert_array_equal(table.frame.births[:3], [np.nan, 2, 1])
    assert table.frame["сторона"].iloc[0] == "left"
    assert table.summary["classes"] == {"well": 12, "ill": 12}


@pytest.mark.parametrize(
    ("options", "code", "named"),
    [
        ({"missing_in": "glucose=7"}, "idle-correction", '"glucose"'),
        ({"recode": "births:none=0"}, "idle-correction", '"births"'),
        ({"missing": -999}, "idle-missing", '"-999"'),
        ({"missing": 0}, "missing-among-values", '"births" (8 rows)'),
        ({"numeric": "y"}, "idle-kind", '"y"'),
        ({"categorical": "births", "ignore": "births"}, "idle-kind", '"births"'),
    ],
)
def test_an_option_that_matches_nothing_or_too_much_says_so(options, code, named):
    (note,) = [note for note in notes(FRAME, **options) if note.code == code]
    assert named in note.with_evidence()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing_in": "glucos=0"}, "Did you mean glucose"),
        ({"recode": "birth:1=2"}, "Did you mean births"),
        ({"numeric": "birth"}, "Did you mean births"),
        ({"missing_in": "0"}, "such as glucose=0"),
        ({"recode": "births=1"}, "a column, a word and a value"),
        ({"recode": ["births:1=2", "births:1=3"]}, "two values"),
        ({"recode": {"births": 1}}, "each column's words"),
        ({"numeric": "births", "categorical": 2}, "both `categorical` and `numeric`"),
        ({"duplicates": "remove"}, "keep, drop or group"),
        ({"sheet": "data"}, "`sheet` does not apply to Parquet"),
        ({"encoding": "utf-8"}, "`encoding` does not apply to Parquet"),
        ({"header": False}, "`header=False` does not apply to Parquet"),
    ],
)
def test_an_option_that_cannot_act_is_refused(tmp_path, options, message):
    FRAME.to_parquet(tmp_path / "t")
    with pytest.raises(InputError, match=message):
        biomedpy.read_table(tmp_path / "t", "y", **options)


def test_an_assumed_encoding_is_named_once_also_beside_a_refusal(awkward):
    assert [note.code for note in notes(awkward, transpose=True)].count(ASSUMED.code) == 1
    for label in "сторона", "y", None:  # no such column; cases in columns; no label
        with pytest.raises(InputError, match=r"^[^\n]+\n[^\n]+UTF-8[^\n]+`encoding`[^\n]+$"):
            biomedpy.read_table(awkward, label)
    for encoding, message in ("utf-8", "line 4: this is not utf-8"), ("zlib", "is not an encoding"):
        with pytest.raises(InputError, match=message):
            biomedpy.read_table(awkward, "y", encoding=encoding)


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16-le", "utf-8-sig", "gb18030"])
def test_any_encoding_is_read(tmp_path, encoding):
    FRAME.to_csv(tmp_path / "t", index=False, encoding=encoding)
    found = biomedpy.read_table(tmp_path / "t", "y", encoding=encoding.removesuffix("-sig"))
    pd.testing.assert_frame_equal(found.frame, biomedpy.read_table(FRAME, "y").frame)


def test_a_saved_model_reads_new_cases_as_it_was_trained(awkward, tmp_path, caplog):
    run("fit", awkward, *FLAGS, "--out", tmp_path / "m")
    model, corrected = biomedpy.load_model(tmp_path / "m"), FRAME.replace({"glucose": {0: None}})
    corrected["ratio a:b"] = [0.5, 6, 3, 4.5] * 6
    expected = model.predict_proba(corrected)
    FRAME.iloc[:, ::-1].T.to_csv(awkward, header=False, encoding="cp1251")
    FRAME.to_csv(upright := tmp_path / "upright.csv", index=False)
    caplog.clear()
    np.testing.assert_array_equal(model.predict_proba(awkward), expected)
    found = model.predictions(upright, transpose=False, encoding="utf-8")
    assert found.probability.tolist() == expected[:, 1].tolist()
    assert not caplog.records
    with pytest.raises(InputError, match="like the training table"):
        model.predictions(upright, transpose=False)


def test_only_keeps_the_named_inputs_beside_the_label_group_and_site(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 4)), columns=list("abcd"))
    frame.assign(y=np.arange(40) % 2, patient=np.arange(40) // 2).to_csv(path := tmp_path / "t.csv", index=False)
    table = biomedpy.read_table(path, "y", only=["D", 2], group="patient")
    assert list(table.frame) == ["b", "d"]
    assert table.summary["groups"] == 20
    assert "40 rows, 2 features" in repr(table)
    arguments = ["init", str(path), "--label", "y", "--only", "c", "--out", str(tmp_path / "s.yaml")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert [each.name for each in read_plan(tmp_path / "s.yaml").datasets[0].features] == ["c"]
    for options, message in (({"only": "y"}, "another part"), ({"only": "a", "ignore": "b"}, "Keep one")):
        with pytest.raises(InputError, match=message):
            biomedpy.read_table(path, "y", **options)
