import csv
import io

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from biomedpy.report.formats import as_csv, as_latex, as_markdown, as_text


def table(name):
    frame = pd.DataFrame({"dataset": [name, "b"], "test_auc_mean": [0.123456789, np.nan], "p_value": [1e-9, 0.0312]})
    frame.attrs["notes"] = [f"About {name}."]
    return frame


@pytest.mark.parametrize(
    ("name", "in_csv", "in_markdown", "in_latex"),
    [
        ("<script>", "<script>", "&lt;script&gt;", r"\textless{}script\textgreater{}"),
        ("=1+1", "'=1+1", "=1+1", "=1+1"),
        ("a_b%", "a_b%", "a_b%", r"a\_b\%"),
        ("$x^$", "$x^$", r"\$x\^\$", r"\$x\textasciicircum{}\$"),
        ("[a]|_b_\\", "[a]|_b_\\", r"\[a\]\|\_b\_\\", r"{[}a]\textbar{}\_b\_\textbackslash{}"),
        ('a,"b"\nc', 'a,"b"\nc', 'a,"b" c', 'a,"b" c'),
    ],
)
def test_a_name_stays_text(name, in_csv, in_markdown, in_latex):
    assert list(csv.reader(io.StringIO(as_csv(table(name)))))[1][0] == in_csv
    assert as_markdown(table(name)).splitlines()[2].startswith(f"| {in_markdown} | ")
    lines = as_latex(table(name)).splitlines()
    assert lines[4].startswith(f"{in_latex} & ")
    assert lines[-1] == f"% About {in_latex}."


def test_csv_is_unrounded_and_the_others_are_for_reading():
    assert as_csv(table("a")).splitlines()[1:] == ["a,0.123456789,1e-09", "b,,0.0312"]
    assert as_markdown(table("a")).splitlines()[2:4] == ["| a | 0.123 | &lt;0.0001 |", "| b |  | 0.031 |"]


@pytest.mark.parametrize("name", ["甲状腺", "x" * 300, "\x1b[31mred"])
def test_text_is_aligned_whole_and_free_of_control_characters(name):
    lines = as_text(table(name)).split("\n\n")[0].splitlines()
    assert len({cell_len(line) for line in lines[-4:]}) == 1
    assert lines[-2].startswith(name.replace("\x1b", r"\x1b"))
