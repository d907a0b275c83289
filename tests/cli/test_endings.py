"""A full disk, a closed pipe and Ctrl-C each end any command with one line at most, and its own exit status."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biomedpy

STORED = Path(__file__).parents[1]
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a limit on file sizes")

# Interrupts itself when a module is first imported. `lose` catches that, as a library's optional import may.
INTERRUPT_AT = """
import signal, sys, time
def hook(event, details):
    global wanted
    if event == "import" and details[0] == wanted:
        wanted = None
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if not lose: raise
        time.sleep(1)
wanted, lose = sys.argv.pop(1), sys.argv.pop(1) == "lose"
sys.addaudithook(hook)
from biomedpy.cli import main
main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "model/stored/format-1.model", "m")
    shutil.copy(STORED / "model/stored/format-1.csv", "cases.csv")
    noise = np.random.default_rng(0).normal(size=60)
    pd.DataFrame({"a": noise, "y": ["良性", "悪性"] * 30}).to_csv("t.csv", index=False)
    return tmp_path


def run(command, prelude="", **options):
    program = f"{prelude}\nfrom biomedpy.cli import main; main()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "-c", program, *command.split()], encoding="utf-8", **options)


@needs_linux
@pytest.mark.parametrize("command", ["--help", "--version", "engines", "data --json", "predict m cases.csv"])
def test_a_full_standard_output(command):
    with Path("/dev/full").open("w") as full:
        done = run(command, stdout=full)
    assert (done.returncode, done.stderr.splitlines()[-1:]) == (
        1,
        ["error: standard output could not be written: No space left on device."],
    )
    assert "Traceback" not in done.stderr


@needs_linux
def test_messages_that_cannot_be_written_do_not_stop_the_work():
    with Path("/dev/full").open("w") as full:
        assert run("predict m cases.csv --out p.csv", stderr=full).returncode == 0
        assert run("data absent.csv", stderr=full).returncode == 2
    assert Path("p.csv").exists()


@pytest.mark.parametrize("command", ["--help", "data --json"])
def test_a_closed_pipe(command):
    reading, writing = os.pipe()
    os.close(reading)
    done = run(command, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


@needs_linux
@pytest.mark.parametrize("command", ["init t.csv --label y --positive 悪性 --out out", "predict m cases.csv --out out"])
def test_a_full_disk_leaves_no_cut_file(command, folder):
    before = set(folder.iterdir())
    done = run(command, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("error: out: could not be written")
    assert set(folder.iterdir()) == before


@needs_linux
def test_a_full_disk_fails_the_report_after_its_answer(folder):
    biomedpy.explore({"datasets": "haber", "engines": "logreg"}, "run", progress=False)
    before = Path("run/results.csv").read_bytes()
    done = run("report run", "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert done.returncode == 1 and "AUC" in done.stdout
    assert done.stderr.splitlines()[-1].startswith("error: run/results.csv: could not be written")
    assert Path("run/results.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("module", "fate"),
    [("biomedpy.cli.interrupts", "keep"), ("typer", "keep"), ("numpy", "keep"), ("biomedpy.data.load", "lose")],
)
def test_ctrl_c_during_the_imports(module, fate):
    arguments = [sys.executable, "-c", INTERRUPT_AT, module, fate, "data", "haber"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (130, "", 1), done.stderr


def test_ctrl_c_while_python_shuts_down():
    done = run("--version", "import atexit, signal; atexit.register(signal.raise_signal, signal.SIGINT)")
    assert (done.returncode, len(done.stderr.splitlines())) == (130, 1), done.stderr


def test_nothing_slow_is_imported_before_ctrl_c_can_be_caught():
    program = "import sys; old = set(sys.modules); import biomedpy.cli; print(*sorted(set(sys.modules) - old))"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in imported if name != "biomedpy.version"] == ["biomedpy", "biomedpy.cli"]


def test_pipes_get_utf8_whatever_the_code_page():
    done = run("data t.csv --label y --positive 悪性", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0 and "悪性" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_escapes_for_what_it_cannot_show():
    ours, theirs = os.openpty()
    done = run("data t.csv --label y --positive 悪性", stdout=theirs, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    os.close(theirs)
    assert done.returncode == 0 and rb"\u60aa\u6027" in os.read(ours, 10_000)
    os.close(ours)
