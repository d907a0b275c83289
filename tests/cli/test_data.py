import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from biomedpy.cli import app
from biomedpy.errors import InputError


def data(*arguments):
    return CliRunner().invoke(app, ["data", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    rows = ["who;age;sex;seen;ill", "a;40,5;f;3.1.2024;no", "a;-9;m;4.1.2024;yes", "b;50,5;\x1b[2J;5.1.2024;no"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    return tmp_path / "t.csv"


def test_json_describes_the_table_and_warnings_go_to_standard_error(table):
    result = data(table, "--label", "ill", "--positive", "no", "--group", "who", "--missing", "-9", "--json")
    summary = json.loads(result.stdout)
    assert (summary["rows"], summary["groups"], summary["positive"]) == (3, 2, "no")
    assert summary["classes"] == {"yes": 1, "no": 2}
    age, sex = summary["features"]
    assert age == {"name": "age", "kind": "numeric", "missing": 1, "mean": 45.5, "min": 40.5, "max": 50.5}
    assert (sex["kind"], sex["levels"]["m"]) == ("categorical", 1)
    assert 'warning: Dropped column "seen"' in result.stderr


def test_text_shows_the_same_and_no_control_character(table):
    shown = data(table, "--label", "ill").stdout
    assert "33.3% (positive)" in shown and "-9 to 50.5" in shown
    assert "\\x1b[2J" in shown and "\x1b" not in shown


def test_bundled_sets_are_listed_and_shown_with_their_credit_and_traps():
    assert {entry["name"]: entry["rows"] for entry in json.loads(data("--json").stdout)}["spectf"] == 267
    assert "11,183" in data().stdout
    result = data("mmass")
    assert "Matthias Elter" in result.stdout and "bi_rads" in result.stderr


def test_mistakes_get_a_remedy(table):
    for arguments, remedy in (
        ([table], "`label`. The columns are who, age"),
        (["wbdc"], "Did you mean wdbc"),
        (["wdbc", "--label", "2"], "Leave out"),
        (["--label", "2"], "Give the table"),
    ):
        with pytest.raises(InputError, match=remedy):
            data(*arguments)


def test_a_file_that_is_not_a_table_exits_2_with_one_line(tmp_path):
    (tmp_path / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    command = [sys.executable, "-m", "biomedpy", "data", "scan.png", "--label", "1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: scan.png: this is not a table") and result.stderr.count("\n") == 1


def test_a_wide_table_is_summed_up_and_json_has_it_all(tmp_path):
    lines = [
        [*(f"x{at}" for at in range(400)), "y"],
        *([*(row * (at % 2) for at in range(400)), row % 2] for row in range(4)),
    ]
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    result, whole = (data(tmp_path / "t.csv", "--label", "y", *more) for more in ([], ["--json"]))
    assert result.output.count("\n") < 80 and "and 140 more" in result.stdout and "197 more columns" in result.stderr
    assert len(json.loads(whole.stdout)["features"]) == 200 < len(json.loads(whole.stdout)["warnings"])
