"""The library speaks of arguments, and the command line spells them as its flags."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import biomedpy
from biomedpy.cli import app, console


def test_no_text_outside_the_command_line_names_one_of_its_flags():
    from released.observe import flags

    ours = {name.split()[1] for name in flags() if " --" in name}
    named = []
    for path in Path(biomedpy.__file__).parent.rglob("*.py"):
        if "cli" not in path.parts:
            named += [(path.name, flag) for flag in flags_in_messages(path) if flag in ours]
    assert len(ours) > 30
    assert named == []


def flags_in_messages(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    # A whole command can be pasted by any reader, also of a saved page. A flag alone means nothing in Python.
    texts = [re.sub(r"(^|`)biomedpy [a-z]+ [^`]*", "", text) for text in texts]
    return [flag for text in texts if " " in text for flag in re.findall(r"--[a-z-]+", text)]


@pytest.mark.parametrize(
    ("message", "spelled"),
    [
        (
            "Use `group_pattern`, or `by='a b'`.",
            "Use --group-pattern, or --by " + ('"a b".' if os.name == "nt" else "'a b'."),
        ),
        ("Give `header=False` or `force=True`.", "Give --no-header or --force."),
        ('Column "`by`" is no `test_auc`.', 'Column "`by`" is no `test_auc`.'),
    ],
)
def test_arguments_become_flags(message, spelled, monkeypatch):
    monkeypatch.setattr(console, "flags", {"--group-pattern", "--by", "--no-header", "--force"})
    assert console.spelled(message) == spelled


def test_a_second_value_is_refused_where_only_one_can_act():
    with pytest.raises(biomedpy.InputError, match="--label is given more than once"):
        CliRunner().invoke(app, ["data", "t.csv", "--label", "a", "--label=b"], catch_exceptions=False)
    assert CliRunner().invoke(app, ["data", "--json", "--json"]).exit_code == 0


def test_one_fault_is_told_in_the_words_of_whoever_meets_it(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,well\n2,ill\n3,ill\n")
    (tmp_path / "s.yaml").write_text("{datasets: [{file: t.csv, label: y}], engines: [logreg]}")
    for command, remedy in (("data t.csv --label y", "with --positive."), ("explore s.yaml", "with `positive`.")):
        done = subprocess.run([sys.executable, "-m", "biomedpy", *command.split()], cwd=tmp_path, capture_output=True)
        assert done.returncode == 2 and remedy in done.stderr.decode()
