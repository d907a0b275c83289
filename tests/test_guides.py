import os
import re
import runpy
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOOL = runpy.run_path(str(ROOT / "tools" / "refresh-guides"))
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
    ROOT / "datasets" / "README.md",
]

TIME = r"\b\d[\d.,]* (?:s|min|h|days)\b"
ID = r"(?<![\w.])[0-9a-f]{16,}\b"  # not a number's decimals
VERSION = r"\b\d+\.\d+\.\d+\b"
TABLE_RULE = r"-{2,}"
VARYING = re.compile("|".join([TIME, ID, VERSION, TABLE_RULE]))  # the tool removes the machine's paths
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?")
DECIMAL = re.compile(r"\d+\.\d+")
NOT_FROM_OUTPUT = re.compile(r"<!-- Not from the output: (.*?) -->")
RELATIVE_TOLERANCE = Decimal("1e-5")  # for numbers in full precision, whose last digits are rounding error


def wording(text):
    """What must be equal: the text without its numbers, and without the spacing that their widths decide."""
    without_numbers = NUMBER.sub("#", VARYING.sub("*", text))
    return re.sub(r"\s", "", without_numbers)


def numbers(text):
    return NUMBER.findall(VARYING.sub("*", text))


def agree(shown, real):
    """Whole numbers must be equal. Others may differ by one in the last digit, as BLAS rounds by processor."""
    shown, real = Decimal(shown), Decimal(real)
    last_digit = min(shown.as_tuple().exponent, real.as_tuple().exponent)
    if last_digit >= 0:
        return shown == real
    return abs(shown - real) <= max(Decimal(10) ** last_digit, RELATIVE_TOLERANCE * abs(real))


def stale_numbers(shown, real):
    """The pairs that disagree, in two texts of the same wording."""
    return [pair for pair in zip(numbers(shown), numbers(real), strict=True) if not agree(*pair)]


def prose(text):
    return re.sub(r"(?ms)^```.*?^```$", "", text)


def numbers_missing_from_output(guide):
    """The numbers with decimals that a guide's prose quotes, and that it neither shows in a console nor marks."""
    consoles = [body for language, _, body in TOOL["BLOCK"].findall(guide) if language == "console"]
    known = DECIMAL.findall(" ".join(consoles + NOT_FROM_OUTPUT.findall(guide)))
    without_code = re.sub(r"`[^`]*`", "", prose(guide))
    return [number for number in DECIMAL.findall(without_code) if number not in known]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("guide", TOOL["GUIDES"], ids=lambda guide: guide.stem)
@pytest.mark.skipif(os.name != "posix", reason="the guides are written for a POSIX shell")
def test_a_guide_shows_what_its_commands_print(guide):
    shown = guide.read_text(encoding="utf-8")
    if "pip install xgboost" in shown:
        pytest.importorskip("xgboost")
    real = TOOL["refreshed"](guide)
    remedy = "Run tools/refresh-guides, and check that the prose still fits."
    if wording(shown) != wording(real):
        assert shown == real, remedy  # for a readable diff
    assert not stale_numbers(shown, real), remedy


@pytest.mark.parametrize("guide", TOOL["GUIDES"], ids=lambda guide: guide.stem)
def test_a_guides_prose_quotes_its_output(guide):
    missing = numbers_missing_from_output(guide.read_text(encoding="utf-8"))
    assert not missing, "Correct the prose, or list a constant in <!-- Not from the output: 0.5, 0.05 -->."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page.read_text(encoding="utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("AUC 0.914", "AUC 0.916"),
        ("difference -0.033", "difference +0.033"),
        ("293 rows", "294 rows"),
        ("Trained 1,320 trials in 66 s", "Trained 1,321 trials in 66 s"),
        ("on 20 splits", "on 21 splits"),
        ("sex,0.9,20", "sex,0.95,20"),
        ("p = 1.2e-05", "p = 1.2e-06"),
        ("P030,0.9105496423013247", "P030,0.9106496423013247"),
    ],
)
def test_a_stale_number_is_found(shown, real):
    assert len(stale_numbers(shown, real)) == 1


@pytest.mark.parametrize(
    ("shown", "real"),
    [
        ("AUC 0.914", "AUC 0.915"),
        ("difference +0.000", "difference -0.001"),
        ("odds ratio 9.99", "odds ratio 10.0"),
        ("P030,0.9105496423013247", "P030,0.9105496431"),
        ("Trained 960 trials in 66 s", "Trained 960 trials in 2 min"),
        ("c77ff17332978bd8d  1.16", "c0123456789abcdef  1.16"),
        ("biomedpy 0.3.0", "biomedpy 0.10.1"),
        ("AUC\n-----\n0.000 for mine", "  AUC\n------\n-0.001 for\nmine"),
    ],
)
def test_rounding_and_what_varies_by_machine_are_allowed(shown, real):
    assert wording(shown) == wording(real)
    assert not stale_numbers(shown, real)


@pytest.mark.parametrize("real", ["logreg is better: 0.914", "logreg is as good: 0.914 0.871", "logreg is as good:"])
def test_other_words_or_another_count_of_numbers_are_found(real):
    assert wording("logreg is as good: 0.914") != wording(real)


@pytest.mark.parametrize(
    ("sentence", "missing"),
    [
        ("The AUC is 0.914, and it may be 0.033 worse.", []),
        ("The AUC is 0.913.", ["0.913"]),
        ("The AUC is 0.91.", ["0.91"]),
        ("Chance is 0.5.", ["0.5"]),
        ("Chance is 0.5, and the AUC 0.913. <!-- Not from the output: 0.5 -->", ["0.913"]),
        ("Try `--sensitivity 0.75`.", []),
    ],
)
def test_a_stale_number_in_the_prose_is_found(sentence, missing):
    guide = f"```console\n$ biomedpy fit\nAUC 0.914, difference -0.033\n```\n\n{sentence}\n"
    assert numbers_missing_from_output(guide) == missing
