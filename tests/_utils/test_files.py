import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from biomedpy._utils.files import read_text, replacing, unless_locked
from biomedpy.errors import InputError, RunError

TEXT = "größe: 5 µm €\n"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        *((TEXT.encode(encoding), TEXT) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        (b"", ""),
        (b"\xef\xbb\xbf", ""),
        (b"a\x81\x00", "a\x81\x00"),
    ],
)
def test_read_text_is_right_and_quiet(tmp_path, caplog, content, text):
    (tmp_path / "file").write_bytes(content)
    assert read_text(tmp_path / "file", 100) == text
    assert not caplog.records


def test_read_text_refuses_large_and_absent_files(tmp_path):
    (tmp_path / "large").write_text("x" * 101)
    for name, cause in (("large", "limit"), ("absent", "Check the path")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_text(tmp_path / name, 100)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_is_kept_and_the_new_content_is_never_more_open(tmp_path, mode):
    path = tmp_path / "file"
    path.write_text("old")
    path.chmod(mode)
    link = tmp_path / "link"
    link.symlink_to(path)
    with replacing(link) as partial:
        partial.write_text("new")
        assert partial.stat().st_mode & 0o077 == 0
    assert path.read_text() == "new"
    assert path.stat().st_mode & 0o777 == mode
    assert link.is_symlink()


def test_a_new_file_has_the_usual_mode_and_may_have_a_long_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("usual").touch()
    path = Path("n" * (255 if os.name == "posix" else 100))
    with replacing(path) as partial:
        partial.write_text("new")
    assert path.stat().st_mode == Path("usual").stat().st_mode


def test_the_content_is_synced_before_it_takes_the_name(tmp_path, monkeypatch):
    path = tmp_path / "file"
    synced = []

    def spy(descriptor, fsync=os.fsync):
        synced.append({"size": os.fstat(descriptor).st_size, "is_named": path.exists()})
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", spy)
    with replacing(path) as partial:
        partial.write_text("whole")
    assert synced[0] == {"size": 5, "is_named": False}


def test_what_a_killed_writer_left_goes_at_the_next_write(tmp_path):
    killed = "import os, pathlib, biomedpy._utils.files as f\nwith f.replacing(pathlib.Path('p[1].csv')): os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1
    (tmp_path / ".p[1].csv.mine.partial").touch()
    with replacing(tmp_path / "p[1].csv") as at_work, replacing(tmp_path / "p[1].csv"):
        assert at_work.exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".p[1].csv.mine.partial", "p[1].csv"]


def test_a_locked_file_can_be_a_warning_but_a_full_disk_cannot(tmp_path, monkeypatch, caplog):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    path = tmp_path / "results.csv"
    path.write_text("old")
    with pytest.raises(RunError, match=r"results\.csv: .*No space"), unless_locked(), replacing(path):
        raise OSError(28, "No space left on device")
    if os.name == "posix":  # Windows locks an open file by itself
        monkeypatch.setattr(Path, "replace", locked)
    with path.open(), unless_locked(), replacing(path) as partial:
        partial.write_text("new")
    assert re.search(r"results\.csv: .*another program", caplog.text)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
