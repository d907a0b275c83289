import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import biomedpy
from biomedpy import validate
from biomedpy.cli import app

REFERENCE = Path(__file__).parents[1] / "stats" / "reference"
EXPECTED = json.loads((REFERENCE / "expected.json").read_text())


def command(*arguments):
    return CliRunner().invoke(app, ["validate", *map(str, arguments)], catch_exceptions=False)


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}/{key}")
    else:
        yield path, value


@pytest.mark.parametrize("name", EXPECTED)
def test_every_value_matches_r(name):
    site = ["--site", "site"] if name == "sites" else []
    printed = json.loads(
        command(REFERENCE / f"{name}.csv", "--label", "outcome", "--risk", "risk", *site, "--json").stdout
    )
    assert (printed["n"], printed["events"]) == (EXPECTED[name]["n"], EXPECTED[name]["events"])
    found = dict(leaves(printed["models"]["risk"]))
    for path, value in leaves(EXPECTED[name]):
        tolerance = 1e-6 if "calibration" in path or "pooled" in path else 1e-10
        assert found[path] == pytest.approx(value, abs=tolerance), path


@pytest.mark.parametrize("name", EXPECTED)
def test_the_reference_rows_count_as_independent(name):
    assert validate(REFERENCE / f"{name}.csv", "outcome", risk="risk").summary["n_groups"] is None


def test_the_first_that_is_typed_is_the_subject_and_python_gives_the_same(cohort, models, tmp_path):
    cohort().to_csv(table := tmp_path / "other.csv", index=False)
    common = [table, "--label", "died", "--by", "sex", "--threshold", 0.5]
    model = ["--model", models[0]]
    risk = ["--risk", "score"]
    printed = json.loads(command(*common, *model, *risk, "--json").stdout)
    assert list(printed["models"]) == ["died.model", "score"]
    same = validate(table, "died", model=biomedpy.load_model(models[0]), risk="score", by="sex", threshold=0.5)
    assert printed == same.summary
    result = command(*common, *risk, *model)
    assert result.stdout.startswith("score: AUC")
    assert "score against the others" in result.stdout
    (outside,) = (note for note in same.summary["notes"] if note.code == "outside-training")
    assert f"note: {outside}" in result.stderr


def test_models_of_one_file_name_go_by_their_paths(cohort, models, tmp_path):
    (copy := tmp_path / "died.model").write_bytes(models[0].read_bytes())
    found = validate(cohort(), "died", model=[models[0], copy]).summary
    assert list(found["models"]) == [str(models[0]), str(copy)]
    assert found["notes"][-1].code == "no-test"
    assert list(validate(cohort(), "died", model={"ours": copy}).summary["models"]) == ["ours"]
