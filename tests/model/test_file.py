"""The model file and `predict`, on a stored model of each format, which every release must open."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biomedpy import InputError, NetworkClassifier, load_model
from biomedpy.model import file
from biomedpy.model.contents import FORMAT

STORED = Path(__file__).parent / "stored"
MODEL = STORED / "format-1.model"
CASES = STORED / "format-1.csv"
MIXED = STORED / "format-2.model"


@pytest.fixture
def cases():
    return pd.read_csv(CASES, keep_default_na=False, na_values=[""])


def rewritten(path, change, model=MODEL):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                described = json.loads(content)
                change(described)
                content = json.dumps(described)
            new.writestr(name, content)
    return path


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_each_format_is_written_again_in_today_s(version, cases, tmp_path):
    old = STORED / f"format-{version}.model"
    file.write_model(file.read_model(old), tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert json.loads(archive.read("biomedpy-model.json"))["format"] == FORMAT
    np.testing.assert_array_equal(load_model(tmp_path / "m").predict_proba(cases), load_model(old).predict_proba(cases))


def test_format_1_predicts_as_when_it_was_written_in_any_form(cases):
    model = load_model(MODEL)
    columns = cases[list(model.features)]
    for table in (cases, CASES, cases.iloc[:, ::-1], cases.rename(columns=str.upper), columns.to_numpy()):
        np.testing.assert_allclose(model.predict_proba(table)[:, 1], cases["expected"], rtol=1e-12)
    alone = [model.predict_proba(cases.iloc[[row]])[0, 1] for row in range(len(cases))]
    np.testing.assert_allclose(alone, cases["expected"], rtol=1e-12)
    assert list(model.predict(cases)) == list(np.where(cases["expected"] >= model.threshold, "malignant", "benign"))


def test_a_new_process_agrees_and_needs_no_compiler(cases):
    script = "import sys; from biomedpy.cli import app; app(standalone_mode=False); assert 'numba' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", script, "predict", MODEL, CASES], capture_output=True, check=True)
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(done.stdout))["probability"], cases["expected"], rtol=1e-12)


def test_every_truncation_and_changed_byte_is_refused_or_harmless(cases, tmp_path):
    whole = MODEL.read_bytes()
    path = tmp_path / "m"
    for place in [*range(0, len(whole) - 250, 97), *range(len(whole) - 250, len(whole))]:
        path.write_bytes(whole[:place])
        with pytest.raises(InputError, match=r"damaged|not a biomedpy model"):
            load_model(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            model = load_model(path)
        except InputError:
            continue
        np.testing.assert_allclose(model.predict_proba(cases)[:, 1], cases["expected"], rtol=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.update(format=FORMAT + 1, members=None), "newer release"),
        (lambda model: model.update(format=0), "do not fit"),
        (lambda model: model.update(format="1"), "do not fit"),
        (lambda model: model.update(members=[7]), "do not fit"),
        (lambda model: model.update(threshold=7), "threshold is not valid"),
        (lambda model: model["members"].pop(), "do not fit"),
        (lambda model: model["members"][0].update(preparation=99), "do not fit"),
        (lambda model: model["members"][0]["sizes"].insert(1, 10**12), "do not fit"),
        (lambda model: model["features"].pop(), "do not fit"),
    ],
)
def test_a_newer_or_inconsistent_model_is_refused(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_model(rewritten(tmp_path / "m", change))


def test_foreign_and_oversized_files_are_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "arrays.npz", weights=[1])
    for path in (CASES, tmp_path, tmp_path / "arrays.npz"):
        with pytest.raises(InputError, match="not a biomedpy model"):
            load_model(path)
    monkeypatch.setattr(file, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        load_model(MODEL)


def test_predict_keeps_text_and_warns_of_what_it_cannot_use(cases, run_command, tmp_path, logged_notes):
    cases = cases.astype(object).assign(id="007", note="=1+1")
    cases.loc[0, "site"] = "axilla"
    cases.loc[1, "size"] = "not done"
    table = tmp_path / "t.csv"
    cases.to_csv(table, index=False, sep=";")
    header, *rows = run_command("predict", MODEL, table, "--keep", "id", "--keep", "note").stdout.splitlines()
    assert header == "id,note,prediction,probability"
    assert rows[0].startswith("007,'=1+1,")
    assert len(rows) == len(cases)
    assert any("axilla" in note for note in logged_notes if note.column == "site")
    assert any("not done" in note for note in logged_notes if note.column == "size")
    with pytest.raises(InputError, match=r'"size", "marker".*missing'):
        load_model(MODEL).predict(cases[["site"]])


def test_only_earlier_results_are_replaced_unasked(run_command, tmp_path):
    model = tmp_path / "m"
    out = tmp_path / "out"
    model.write_bytes(MODEL.read_bytes())
    for command in (["predict", model, CASES, "--out"], ["export", model, "--onnx"]):
        out.write_text("my,notes")
        with pytest.raises(InputError, match="`force=True`"):
            run_command(*command, out)
        with pytest.raises(InputError, match="overwrite the input"):
            run_command(*command, model, "--force")
        run_command(*command, out, "--force")
        run_command(*command, out)
        assert b"malignant" in out.read_bytes()
    assert model.read_bytes() == MODEL.read_bytes()


def test_a_model_without_column_names_reads_a_table_without_a_header(run_command, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 2)).round(3)
    network = NetworkClassifier(epochs=2, random_state=0).fit(values, values[:, 0] > 0)
    network.save(tmp_path / "m")
    np.savetxt(tmp_path / "t.csv", values, delimiter=",")
    found = pd.read_csv(io.StringIO(run_command("predict", tmp_path / "m", tmp_path / "t.csv").stdout))
    np.testing.assert_allclose(found["probability"], network.predict_proba(values)[:, 1])
    assert list(found["prediction"]) == list(network.predict(values))


@pytest.mark.parametrize("method", [12, 14, 93, 99])
def test_another_compression_is_refused_before_it_is_tried(method, tmp_path, monkeypatch):
    """Python 3.14 knows method 93, and has an error of its own for it."""
    whole = bytearray(MODEL.read_bytes())
    whole[whole.index(b"PK\1\2") + 10] = method
    (tmp_path / "m").write_bytes(whole)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("an entry was opened"))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m")


def test_format_2_predicts_as_when_it_was_written_with_no_training_library(cases):
    script = (
        "import sys; from biomedpy.cli import app; app(standalone_mode=False); "
        "assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "predict", MIXED, CASES], capture_output=True, check=True)
    expected = pd.read_csv(MIXED.with_suffix(".csv"))["probability"]
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(done.stdout))["probability"], expected, rtol=1e-12)
    assert {each["kind"] for each in load_model(MIXED).explanation["members"]} == {"network", "linear", "trees"}
    assert load_model(MODEL).explanation["members"][0]["weight"] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["members"][0].update(kind="svm"),
        lambda model: model["members"][0].update(weight=0),
        lambda model: [each.update(trees=10**12) for each in model["members"] if each["kind"] == "trees"],
        lambda model: [each.update(width=2) for each in model["members"] if each["kind"] == "trees"],
        lambda model: model["preparations"][0].update(gaps=[1, 2]),
        lambda model: model["ranges"].update({"7": [0, 1]}),
        lambda model: model["explanation"].update(members=3),
        lambda model: model["explanation"]["partial_dependence"]["size"]["values"].pop(),
        lambda model: model["reading"].update(colour="red"),
    ],
)
def test_an_inconsistent_mixed_model_is_refused(change, tmp_path):
    with pytest.raises(InputError, match="damaged"):
        load_model(rewritten(tmp_path / "m", change, MIXED))


def test_predictions_go_to_a_workbook_as_text(cases, run_command, tmp_path):
    table = tmp_path / "t.csv"
    cases.assign(id="007").to_csv(table, index=False)
    for _ in range(2):
        run_command("predict", MODEL, table, "--keep", "id", "--out", tmp_path / "p.xlsx")
    found = pd.read_excel(tmp_path / "p.xlsx", dtype=object, engine="openpyxl")
    assert set(found["id"]) == {"007"}
    assert list(found["probability"]) == pytest.approx(list(cases["expected"]))
