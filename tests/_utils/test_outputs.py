import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from biomedpy._utils.csv_files import as_csv
from biomedpy._utils.outputs import check_output, check_table_output, marked, write_table, writing
from biomedpy.errors import InputError
from biomedpy.report.plots.style import render

TEXTS = ["=1+1", "{=A1}", "007", "悪性", "http://a.b", "<r><t>x</t></r>", "<r>&</r>", "@x", "-1", "TRUE", "a\nb", " 1 "]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    numbers = np.linspace(0, 1, len(TEXTS))
    frame = pd.DataFrame({"=id": TEXTS, "p": numbers, "n": range(len(TEXTS)), "flag": numbers > 0.5})
    frame.loc[1:2, "p"] = np.nan, np.inf
    path = tmp_path / "new" / "p.XLSX"
    write_table(frame, path)
    texts, probabilities, counts, flags = openpyxl.load_workbook(io.BytesIO(path.read_bytes())).active.columns
    assert [(cell.value, cell.data_type) for cell in texts] == [(text, "s") for text in ["=id", *TEXTS]]
    assert [cell.value for cell in probabilities[:4]] == ["p", 0, None, "inf"]
    assert [cell.value for cell in probabilities[4:]] == pytest.approx(numbers[3:], rel=1e-15)
    assert [cell.value for cell in counts[1:]] == list(range(len(TEXTS)))
    assert {cell.data_type for cell in flags[1:]} == {"b"}


def test_csv_holds_no_formula():
    frame = pd.DataFrame({"=a": ["=1", None, "x\r=2"], "b": pd.Categorical(["+x", "-1", "é"]), "c": [-1.5, 2, None]})
    rows = list(csv.reader(io.StringIO(as_csv(frame), newline=None)))
    assert rows == [["'=a", "b", "c"], ["'=1", "'+x", "-1.5"], ["", "-1", "2.0"], ["x\n=2", "é", ""]]
    assert frame.iloc[0, 0] == "=1"


@pytest.mark.parametrize("frame", [pd.DataFrame({"a": np.zeros(2**20)}), pd.DataFrame({"a": ["x" * 40_000]})])
def test_what_a_workbook_would_cut_is_refused(tmp_path, frame):
    with pytest.raises(InputError, match=r"at most .* p\.csv"):
        write_table(frame, tmp_path / "p.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_workbook_is_ours_until_somebody_saves_it(tmp_path):
    def is_ours(sample):
        return sample == "é,prediction\n".encode()

    path = tmp_path / "p.xlsx"
    write_table(pd.DataFrame({"é": ["a"], "prediction": ["b"]}), path)
    check_table_output(path, [], is_ours, force=False)
    book = openpyxl.load_workbook(path)
    book.create_sheet("my notes")
    book.save(path)
    with pytest.raises(InputError, match="not an earlier result"):
        check_table_output(path, [], is_ours, force=False)
    check_table_output(path, [], is_ours, force=True)
    with pytest.raises(InputError, match="overwrite the input"):
        check_table_output(path, [None, str(path)], is_ours, force=True)
    with pytest.raises(InputError, match=r"CSV or \.xlsx"):
        check_table_output(tmp_path / "p.ods", [], is_ours, force=True)


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_a_figure_is_known_by_its_mark(tmp_path, kind):
    figure = Figure()
    figure.add_subplot().imshow(np.random.default_rng(0).random((300, 300)))
    path = tmp_path / f"plot.{kind}"
    path.write_bytes(render(figure, kind, "biomedpy roc plot"))
    assert path.stat().st_size > 140_000  # so that only its two ends are read
    check_output(path, [], marked("biomedpy roc plot"), force=False)
    figure.savefig(path)
    with pytest.raises(InputError, match="not an earlier result"):
        check_output(path, [], marked("biomedpy roc plot"), force=False)


def test_a_bad_path_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file" / "below"):
        with pytest.raises(InputError), writing(path):
            pass
