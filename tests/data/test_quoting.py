import pytest

from biomedpy._utils.notes import Note
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.quoting import beside_refusals, condensed


def on_columns(code, count):
    return [Note(code, f"Sentence {'i' * number}.", column=f"x{number}") for number in range(count)]


def test_many_notes_with_one_code_are_condensed_whatever_their_words():
    notes = condensed([*on_columns("many", 13), *on_columns("few", 2)])
    assert [note.code for note in notes] == ["many", "many", "many", "many", "few", "few"]
    assert [note.column for note in notes[:4]] == ["x0", "x1", "x2", None]
    assert "10 more" in notes[3]


@pytest.mark.parametrize(
    "notes",
    [
        on_columns("few", 12),
        [Note(f"code-{number}", "The same words.", column=f"x{number}") for number in range(20)],
        [Note("one-column", f"Sentence {number}.", column="x") for number in range(20)],
        [Note("no-column", f"Sentence {number}.") for number in range(20)],
    ],
)
def test_other_notes_all_stay(notes):
    assert condensed(notes) == notes


def test_a_refusal_keeps_its_class_and_gains_each_caveat_once():
    first = Note("first", "One caveat.")
    second = Note("second", "Another.")
    with pytest.raises(SheetNeededError) as refusal, beside_refusals([first, second]), beside_refusals([first]):
        raise SheetNeededError("Refused.")
    assert str(refusal.value).splitlines() == ["Refused.", first, second]
