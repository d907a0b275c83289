import os
from pathlib import Path

import pandas as pd
import pytest

from biomedpy.data.formats.isolation import isolated
from biomedpy.data.formats.sheets import read_sheet
from biomedpy.errors import InputError

DAMAGED = "it is damaged ({})."


def test_a_workbook_is_read_when_thousands_of_columns_are_expected(tmp_path):
    """As for a model with that many features. Their names are more than the 65,536 bytes that a pipe holds."""
    expected = [f"expression_of_gene_{number}" for number in range(5000)]
    path = tmp_path / "cases.xlsx"
    pd.DataFrame({expected[0]: [1.5]}).to_excel(path, index=False)
    sheet = isolated(read_sheet, path, None, expected, needs=0, damaged=DAMAGED)
    assert sheet.rows == [[expected[0]], [1.5]]


def test_a_librarys_error_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"absent: it is damaged \(.*Errno 2"):
        isolated(Path.read_bytes, tmp_path / "absent", needs=0, damaged=DAMAGED)


def test_a_librarys_crash_is_bad_input():
    with pytest.raises(InputError, match="crashed"):
        isolated(os._exit, 3, needs=0, damaged=DAMAGED)
