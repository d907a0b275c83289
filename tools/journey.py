"""A user's jobs from start to end, in a folder whose name has spaces and letters outside ASCII, on any system.

python tools/journey.py
tools/with-windows python tools/journey.py

It stops at the first step that goes wrong. The digest at the end is the same wherever the networks agree bit for bit.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import biomedpy

COMMAND = (
    [shutil.which("biomedpy", path=f"{sys.prefix}/Scripts")]
    if sys.platform == "win32"
    else [sys.executable, "-m", "biomedpy"]
)
TABLE = ["Pacientes año 2.csv", "--label", "診断", "--positive", "悪性"]
OWN_CLASS = """
from sklearn.naive_bayes import GaussianNB
class Mine(GaussianNB): pass
"""
STUDY = """
datasets: [{file: Pacientes año 2.csv, label: 診断, positive: 悪性}]
split: {folds: 3}
engines: {ffbp: {epochs: 50}, lasso: {}, mine: {estimator: own.Mine}}
"""


def run(*arguments):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, stdin=subprocess.DEVNULL, encoding="utf-8")
    print("biomedpy", *map(ascii, arguments), "->", done.returncode, flush=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr and "Warning" not in done.stderr, ascii(done.stderr)
    return done


def patients(seed):
    noise, ill = np.random.default_rng(seed).normal(size=(2, 200)), np.arange(200) % 2
    return pd.DataFrame({"Größe": ill + noise[0], "b": noise[1], "診断": np.where(ill, "悪性", "良性")})


def models():
    table = patients(0)
    table.to_csv(TABLE[0], index=False)
    assert "悪性" in run("data", *TABLE).stdout
    run("fit", *TABLE, "--out", "modèle 1")
    printed = run("predict", "modèle 1", TABLE[0]).stdout.splitlines()
    for _ in range(2):  # the second replaces the first
        run("predict", "modèle 1", TABLE[0], "--out", "予測 1.xlsx")
    written = pd.read_excel("予測 1.xlsx", engine="calamine")["prediction"]
    assert [line.split(",")[0] for line in printed[1:]] == list(written) and (written == table["診断"]).mean() > 0.6
    patients(1).to_excel("libro ñ.xlsx", index=False)
    validation = run("validate", "libro ñ.xlsx", *TABLE[1:], "--model", "modèle 1", "--out", "välid 1", "--json")
    assert json.loads(validation.stdout)["n"] == 200
    run("roc", "libro ñ.xlsx", *TABLE[1:], "--score", "Größe", "--plot", "curva ñ.pdf")


def own_class():
    Path("own.py").write_text(OWN_CLASS)
    Path("étude 1.yaml").write_text(STUDY, "utf-8")
    assert json.loads(run("explore", "étude 1.yaml", "--out", "étude #1 100%", "--json").stdout)["done"] == 9
    with Path("étude #1 100%/results.csv").open():  # on Windows, that locks it as Excel does
        warned = "open in another program" in run("report", "étude #1 100%").stderr
    assert warned == (sys.platform == "win32")


def killed_run():
    arguments, done = ["explore", "uci-annealing", "--out", "résultats 1"], 0
    # Not through the launcher, as Windows would end that alone.
    process = subprocess.Popen([sys.executable, "-m", "biomedpy", *arguments], stderr=subprocess.DEVNULL)
    while not done:
        assert process.poll() is None
        time.sleep(0.3)
        try:
            done = biomedpy.open_run(arguments[-1]).status["done"]
        except biomedpy.InputError:
            continue
    process.kill()
    process.wait()
    assert 0 < json.loads(run(*arguments, "--json").stdout)["trained"] <= 560 - done
    finished = biomedpy.open_run(arguments[-1])
    figures = finished.results[["trial", "train_error", "test_auc", "test_pauc"]].to_csv(lineterminator="\n")
    for name, text in (("trials", figures), ("tables", finished.text)):
        print(f"uci-annealing's {name}:", hashlib.sha256(text.encode()).hexdigest()[:16])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="Études cliniques 研究 ") as folder, chdir(folder):
        for job in sys.argv[1:] or ("models", "own_class", "killed_run"):
            globals()[job]()
