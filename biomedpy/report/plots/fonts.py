"""Finds this machine's fonts for names that matplotlib's own cannot show, such as those in Chinese or Thai."""

import logging
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

_OWN = "DejaVu Sans"
_IN_NOTO_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "FULLWIDTH", "HALFWIDTH", "IDEOGRAPHIC")


def add_fonts(figure: Figure) -> tuple[list[str], str]:
    """Gives the files of the fonts that it added to the figure's texts, and the characters that no font has."""
    for axis in figure.findobj(Axis):
        axis.get_majorticklabels()  # until then, they have no text
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text()}

    files: dict[str, str] = {}  # by their fonts' names
    missing = ""
    for character in sorted(characters):
        if character.isascii() or not character.isprintable():
            continue
        if any(_has(path, character) for path in (_own_file(), *files.values())):
            continue
        font = _font_for(character)
        if font is None:
            missing += character
        else:
            files[font.name] = font.fname

    if files:
        for text in texts:
            own = [name for name in text.get_fontfamily() if name not in files]
            text.set_fontfamily([*own, *files])
    return list(files.values()), missing


def warn_of(missing: str) -> None:
    for character in missing:
        script = unicodedata.name(character, "?").split()[0]  # as in THAI CHARACTER KO KAI
        _warn_once("CJK" if script.startswith(_IN_NOTO_CJK) else script.title())


@cache
def _warn_once(script: str) -> None:
    logging.getLogger("biomedpy").warning(
        f"No font on this machine has the {script} characters in a figure's names, so they are drawn as boxes. "
        f"Install one that has them, such as one of the Noto Sans fonts for {script}, and draw the figure again."
    )


@cache
def _font_for(character: str) -> font_manager.FontEntry | None:
    return next((font for font in _installed() if _has(font.fname, character)), None)


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Plain sans-serif ones first. matplotlib's own list is stale once the user has installed a font."""
    manager = font_manager.fontManager
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError, NotImplementedError):  # damaged, or made of bitmaps
            manager.addfont(path)
    bundled = Path(matplotlib.get_data_path())  # for formulas, and one that has a box for everything
    fonts = [font for font in manager.ttflist if not Path(font.fname).is_relative_to(bundled)]
    return sorted(
        fonts, key=lambda font: (font.weight != 400, font.style != "normal", "Sans" not in font.name, font.name)
    )


def _own_file() -> str:
    return font_manager.findfont(font_manager.FontProperties(family=_OWN))


def _has(path: str, character: str) -> bool:
    with suppress(OSError, RuntimeError):  # it may have been removed since matplotlib listed it
        return font_manager.get_font(path).get_char_index(ord(character)) != 0
    return False
