import math

import pytest

from biomedpy.report.numbers import estimate_text, p_statement, p_text, percent_text


def test_an_estimate_and_its_limits_share_one_form():
    assert estimate_text(0.78, (0.7123, 0.8451)) == "0.780 (0.712 to 0.845)"
    assert estimate_text(0.02, [-0.0001, 0.04], "+z.3f") == "+0.020 (+0.000 to +0.040)"
    assert estimate_text(2, (1, 4), lambda value: f"{value}x", label="95% interval") == "2x (95% interval 1x to 4x)"
    assert percent_text(0.78, (0.7123, 0.8451)) == "78.0% (71.2 to 84.5)"


@pytest.mark.parametrize("limits", [None, (None, None), (math.nan, math.nan)])
def test_a_missing_interval_is_left_out_or_named(limits):
    assert estimate_text(0.78, limits, label="95% interval") == "0.780"
    assert estimate_text(0.78, limits, otherwise="no interval") == "0.780 (no interval)"
    assert percent_text(0.78, limits) == "78.0%"


@pytest.mark.parametrize(
    ("p_value", "decimals", "cell", "statement"),
    [
        (0.00009, None, "<0.0001", "p < 0.0001"),
        (0.00321, None, "0.0032", "p = 0.0032"),
        (1, None, "1.00", "p = 1.00"),
        (0.0009, 3, "< 0.001", "p < 0.001"),
        (0.001, 3, "0.001", "p = 0.001"),
    ],
)
def test_a_p_value_is_never_rounded_to_zero(p_value, decimals, cell, statement):
    assert p_text(p_value, decimals) == cell
    assert p_statement(p_value, decimals) == statement
