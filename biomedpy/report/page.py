"""Writes a run's report.html, which needs no other file, and its figures."""

from __future__ import annotations

import base64
import re
import warnings
from typing import TYPE_CHECKING

from matplotlib import rc_context

from biomedpy.files import replacing
from biomedpy.report.answer import answer, cautions
from biomedpy.report.figures import Picture
from biomedpy.report.sections import datasets, sections
from biomedpy.report.style import render, styled
from biomedpy.report.templates import fill

if TYPE_CHECKING:
    from pathlib import Path

    from biomedpy.store.reader import StoredRun

# Only these are ever deleted: a user may keep files of their own in the folder.
_OUR_FIGURES = re.compile(r"(pairs|effects|best|most-improved|classes-\d+|imbalance-\d+)\.(svg|png)")


def write_report(run: StoredRun) -> None:
    # Entering first fails at once in a folder that cannot be written to.
    with replacing(run.folder / "report.html") as partial, partial.open("w", encoding="utf-8") as page:
        # Text kept as text is quicker to write, can be edited, and shows scripts that matplotlib's font lacks.
        with styled(), rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            parts = sections(run)
            pictures = [block for part in parts for block in part.blocks if isinstance(block, Picture)]
            images = {f"{each.name}.{kind}": render(each.figure, kind) for each in pictures for kind in ("svg", "png")}
        _write_figures(run.folder / "figures", images)
        embedded = {each.name: base64.b64encode(images[f"{each.name}.svg"]).decode() for each in pictures}
        page.write(
            fill(
                "report/page.html",
                run=run.provenance,
                counts=run.counts,
                answer=answer(run),
                cautions=cautions(run),
                sections=parts,
                datasets=datasets(run),
                images=embedded,
            )
        )


def _write_figures(folder: Path, images: dict[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for name, content in images.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    for path in folder.iterdir():
        if _OUR_FIGURES.fullmatch(path.name) and path.name not in images:
            path.unlink(missing_ok=True)
