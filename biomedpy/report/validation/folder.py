"""What a paper needs of a validation: the page, figures, tables and methods. No file holds a patient's row.

The page lists the other files with their digests. So a later validation replaces or removes those that are still as
they were written, and never one that somebody has edited or put there.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from biomedpy._utils.csv_files import as_csv
from biomedpy._utils.outputs import check_output, marked, writing
from biomedpy.errors import InputError
from biomedpy.evaluation.validation.summary import RATES, Summary
from biomedpy.report.templates import fill
from biomedpy.report.validation import text
from biomedpy.version import __version__

if TYPE_CHECKING:
    from biomedpy.report.validation.figures import CaptionedFigure

logger = logging.getLogger("biomedpy")

PAGE = "validation.html"
_MARK = "biomedpy validation page"
_LISTED = re.compile(r"((?:figures/|tables/)?[a-z0-9_-]+\.[a-z]+)=([0-9a-f]{16})")
_DPI = 300
_WIDE_INCHES = 5.5
_PAGE_ROWS = 500  # of the patients' characteristics


def check_folder(folder: Path, inputs: Sequence[Path], force: bool) -> None:
    if folder.is_file():
        raise InputError(f"{folder}: this is a file, and `out` is a folder for the page, the figures and the tables.")
    check_output(folder / PAGE, inputs, marked(_MARK), force)


def write_folder(
    folder: Path, source: str, summary: Summary, methods: str, tables: Mapping[str, pd.DataFrame],
    drawings: Mapping[str, Callable[[], "CaptionedFigure"]], inputs: Sequence[Path], force: bool,
) -> Path:  # fmt: skip
    """Returns the page's path. Nothing is changed unless every file may be written."""
    check_folder(folder, inputs, force)
    files, plots = _figures(drawings)
    files |= {f"tables/{name}.csv": as_csv(_with_counts(frame)).encode() for name, frame in tables.items()}
    files["methods.txt"] = f"{methods}\n".encode()
    files["summary.json"] = json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n"
    listing = " ".join(f"{name}={_digest(content)}" for name, content in files.items())
    page = _page(source, summary, methods, tables["characteristics"], plots, listing)

    untouched = _untouched(folder)
    for name, content in files.items():
        is_ours = name in untouched or _read(folder / name) == content
        check_output(folder / name, inputs, lambda _: False, force or is_ours)
    with ExitStack() as stack:  # all are written before any takes its place
        for name, content in {PAGE: page.encode(), **files}.items():
            stack.enter_context(writing(folder / name)).write_bytes(content)
    given = {path.resolve() for path in inputs}
    for stale in (folder / name for name in untouched - set(files) if (folder / name).resolve() not in given):
        try:
            stale.unlink()
        except OSError as error:
            logger.warning("%s is of an earlier validation, but could not be removed: %s.", stale, error.strerror)
    return folder / PAGE


def _with_counts(frame: pd.DataFrame) -> pd.DataFrame:
    """A count is written as 300, though its column has fractions or gaps too."""
    rows = [
        [int(cell) if isinstance(cell, float) and cell % 1 == 0 and abs(cell) < 1e15 else cell for cell in row]
        for row in frame.to_numpy(object)
    ]
    return pd.DataFrame(rows, columns=frame.columns, dtype=object)


def _figures(drawings: Mapping[str, Callable[[], "CaptionedFigure"]]) -> tuple[dict[str, bytes], dict[str, Any]]:
    from biomedpy.report.plots.style import embedded, render, styled

    files, plots = {}, {}
    with styled(text_as_text=True):
        for name, draw in drawings.items():
            picture = draw()
            for kind in "png", "pdf", "svg":
                files[f"figures/{name}.{kind}"] = render(picture.figure, kind, dpi=_DPI)
            width = picture.figure.get_figwidth()
            least = round(72 * width) if width > _WIDE_INCHES else 0  # pixels: a phone scrolls it, to keep it legible
            plots[name] = {"caption": picture.caption, "image": embedded(files[f"figures/{name}.svg"]), "least": least}
    return files, plots


def _page(source: str, summary: Summary, methods: str, patients: pd.DataFrame, plots: Any, listing: str) -> str:
    shown = text.characteristics(patients)
    if len(shown.rows) > _PAGE_ROWS:
        note = f"These are the first {_PAGE_ROWS} lines: tables/characteristics.csv has all. {shown.note}"
        shown = shown._replace(rows=shown.rows[: _PAGE_ROWS + 1], note=note)
    return fill(
        "report/validation/page.html",
        mark=_MARK,
        files=listing,
        subject=next(iter(summary["models"])),
        source=source,
        summary=summary,
        text=text,
        plots=plots,
        rates=tuple(RATES),
        has_models=any(fields["outside_training"] is not None for fields in summary["models"].values()),
        characteristics=shown,
        methods=methods,
        version=__version__,
    )


def _untouched(folder: Path) -> set[str]:
    """The files of an earlier validation that are still as it wrote them."""
    listing = re.search(rb'<meta name="files" content="([^"]*)">', _read(folder / PAGE))
    listed = _LISTED.findall(listing[1].decode(errors="replace")) if listing else []
    return {name for name, digest in listed if _digest(_read(folder / name)) == digest}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:  # `check_output` words it
        return b""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
