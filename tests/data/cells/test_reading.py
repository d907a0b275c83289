import numpy as np
import pandas as pd
import pytest

from biomedpy import InputError
from biomedpy.data.cases.encoding import encode_cases
from biomedpy.data.cells.reading import Reading
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions


def test_a_callers_options_add_to_those_remembered():
    reading = Reading(missing=("-9",), missing_in={"a": ("0",)}, recode={"b": {"ND": "0", "high": "9"}})
    more = reading.like({"label": "y", "header": None, "missing": 99, "missing_in": "a=1", "recode": "b:ND=1"})
    assert more == Reading(missing=("-9", "99"), missing_in={"a": ("0", "1")}, recode={"b": {"ND": "1", "high": "9"}})


def test_columns_given_by_number_are_remembered_by_name():
    frame = pd.DataFrame({"a": [0, 1, 2, 3], "b": ["ND", "1", "2", "3"], "y": [0, 1, 0, 1]})
    table = load_table(frame, TableOptions.of("y", missing_in={1: 0}, recode={2: {"nd": 0.5}}))
    reading = Reading().like(table.options.given())
    cells = reading.new_cases(frame[["b", "a"]], table.features, {})
    np.testing.assert_array_equal(encode_cases(cells, table.features)[0][0], [np.nan, 0.5])
    with pytest.raises(InputError, match="`group` is not an option for new cases"):
        reading.new_cases(frame, table.features, {"group": "a"})
