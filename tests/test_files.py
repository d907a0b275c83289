import pytest

from biomedpy.errors import InputError
from biomedpy.files import read_text, replacing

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
    for name, cause in (("large", "limit"), ("absent", "No such file")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_text(tmp_path / name, 100)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
