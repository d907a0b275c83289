import pytest

from biomedpy._utils.charsets import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_vouches_for_itself(encoding):
    assert decode("größe €".encode(encoding)) == ("größe €", False)


@pytest.mark.parametrize(("content", "text"), [(b"\xb5m \x80", "µm €"), (b"\xb5m \x81", "µm \x81")])
def test_any_other_bytes_are_assumed_to_be_western(content, text):
    assert decode(content) == (text, True)


def test_a_given_encoding_is_obeyed():
    assert decode("пол".encode("cp1251"), "cp1251") == ("пол", False)
    with pytest.raises(UnicodeDecodeError):
        decode("пол".encode("cp1251"), "utf-8")
