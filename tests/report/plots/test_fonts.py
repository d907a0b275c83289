"""Figures show names in any script, or say which font is missing."""

import io

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.image import imread

from biomedpy.report.plots import fonts, style

NAME = "\U00010b00"  # Avestan
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def installed(monkeypatch):
    """The font files of a machine that has no others."""
    bundled = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled)
    files = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    caches = (fonts._installed, fonts._font_for, fonts._warn_once)
    for cached in caches:
        cached.cache_clear()
    yield files
    for cached in caches:
        cached.cache_clear()


def font_with_a_solid_square(path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 900), (900, 900), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap({ord(NAME): "square"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "square": (1000, 0)})
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Squares"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def figure():
    with style.styled():
        drawing = style.Drawing((2, 1), layout="constrained")
        axes = drawing.add_subplot()
        axes.barh([NAME], [0])
        axes.tick_params("y", labelsize=40)
    return drawing


def black_share(png):
    return np.mean(imread(io.BytesIO(png))[..., :3].max(axis=2) < 0.1)


def test_a_font_that_was_just_installed_is_used(installed, tmp_path, caplog):
    installed.append(font_with_a_solid_square(tmp_path / "squares.ttf"))
    assert black_share(style.render(figure(), "png")) > 0.12  # the square is half an inch wide
    assert b"Squares" in style.render(figure(), "pdf")
    own = io.BytesIO()
    figure().savefig(own, format="png")
    assert black_share(own.getvalue()) > 0.12
    assert not caplog.records


def test_a_missing_font_is_named_once_unless_a_browser_will_draw_the_text(installed, caplog):
    with style.styled(text_as_text=True):
        assert NAME.encode() in style.render(figure(), "svg")
        assert not caplog.records
    assert black_share(style.render(figure(), "png")) < 0.12
    style.render(figure(), "pdf")
    assert len(caplog.records) == 1
    assert "Avestan" in caplog.text


def test_a_users_own_style_changes_no_figure(installed):
    plain = style.render(figure(), "png")
    with matplotlib.rc_context({"figure.facecolor": "black", "savefig.bbox": "tight", "font.family": "serif"}):
        assert style.render(figure(), "png") == plain
        assert matplotlib.rcParams["figure.facecolor"] == "black"
