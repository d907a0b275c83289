import os
import stat

import pytest

import biomedpy
from biomedpy.store.database import FILE
from biomedpy.store.writer import open_writer

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs file modes")

STUDY = {"datasets": "haber", "split": {"folds": 2}, "engines": "logreg"}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.parametrize("is_given", [False, True])
def test_a_run_is_private_before_anything_is_stored(tmp_path, is_given):
    run = tmp_path / "runs" / "run"
    if is_given:
        run.mkdir(parents=True)
    with open_writer(run) as writer, writer._transaction():
        modes = [mode(path) for path in (run.parent, run, run / FILE, run / f"{FILE}-journal")]
    assert modes == [0o777, 0o700, 0o600, 0o600]


def test_an_open_run_becomes_private_when_explored_again_and_its_reports_stay_ordinary(tmp_path):
    run = biomedpy.explore(STUDY, tmp_path / "run", workers=1, progress=False).path
    run.chmod(0o775)
    (run / FILE).chmod(0o664)
    assert biomedpy.explore(STUDY, run, workers=1, progress=False).trained == 0
    assert [mode(run), mode(run / FILE)] == [0o700, 0o600]
    assert [mode(run / "report.html"), mode(run / "results.csv")] == [0o666, 0o666]
