import os
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOOL = runpy.run_path(str(ROOT / "tools" / "refresh-guides"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def wording(text):
    """Without what varies by machine: digits, ids, spacing, a time's unit, and the length of a table's rules."""
    text = re.sub(r"-{2,}", "--", re.sub(r"\d (s|min)\b|\b[0-9a-f]{16,}\b", "", text))
    return re.sub(r"[\d\s]", "", text)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("guide", TOOL["GUIDES"], ids=lambda guide: guide.stem)
@pytest.mark.skipif(os.name != "posix", reason="the guides are written for a POSIX shell")
def test_a_guide_shows_what_its_commands_print(guide):
    if "pip install xgboost" in guide.read_text(encoding="utf-8"):
        pytest.importorskip("xgboost")
    shown, real = guide.read_text(encoding="utf-8"), TOOL["refreshed"](guide)
    if wording(shown) != wording(real):
        assert shown == real, "Run tools/refresh-guides, and check that the prose still fits."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
