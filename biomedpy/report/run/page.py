"""A run's report, as the terminal's summary and as a page that needs no other file."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.files import replacing, unless_locked
from biomedpy._utils.notes import Note
from biomedpy.comparison.frames import distinct
from biomedpy.comparison.grid import Grid, classes_of
from biomedpy.comparison.setting_text import describe
from biomedpy.errors import InputError, suggest
from biomedpy.report.blocks import Image, Picture
from biomedpy.report.formats import as_text, for_reading, prose, table_block
from biomedpy.report.plots.style import embedded, styled
from biomedpy.report.run.cautions import actions, cautions, grave_notes
from biomedpy.report.run.chapters import NOTHING_YET, chapters_of, failed_trials
from biomedpy.report.run.exploration_text import without_folders_and_cells
from biomedpy.report.run.findings import Findings, Paper
from biomedpy.report.templates import fill
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import DatasetRecord

_LEADERS = 10
_MAX_TEXT_ROWS = 200
_FIGURE_NAMES = r"pairs|effects|best|classes-\d+|tuned|columns|ranks|settings|features|sites"


class RunReport:
    def __init__(self, run: StoredRun, papers: Sequence[Paper], baselines: Sequence[str]) -> None:
        self._run = run
        self._papers = papers
        any_succeeded = (run.results["status"] == "ok").any()
        self._found = Findings(Grid(run, baselines)) if any_succeeded else None
        of_findings = chapters_of(self._found, papers) if self._found else [NOTHING_YET]
        self.chapters = [*of_findings, failed_trials(run)]

    @property
    def answer(self) -> list[str]:
        """Paragraphs, the most important first."""
        paragraphs = [paragraph for chapter in self.chapters for paragraph in chapter.paragraphs]
        return [*paragraphs, *actions(self._run), *grave_notes(self._run)]

    def figure(self, name: str) -> Figure:
        names = []
        with styled():
            for block in (block for chapter in self.chapters for block in chapter.blocks()):
                if not isinstance(block, Picture):
                    continue
                if block.name == name:
                    return block.figure
                names.append(block.name)
        remedy = suggest(name, names) if names else "It has none yet."
        raise InputError(f'This run has no figure "{name}". {remedy}')

    def brief(self) -> str:
        """As HTML, for a notebook."""
        return fill("report/run/brief.html", answer=distinct(self.answer), cautions=distinct(cautions(self._run)))

    def text(self) -> str:
        """For the terminal, and so with the evidence of its notes."""
        tables = {title: table for chapter in self.chapters for title, table in chapter.tables.items()}
        if self._found and not tables:
            tables = {"The leading configurations": self._found.leaders(_LEADERS)}
        parts = [f"{title}\n\n{as_text(for_reading(table, _MAX_TEXT_ROWS))}" for title, table in tables.items()]
        # The answer comes last, where a terminal leaves it in view.
        for paragraph in (*cautions(self._run), *self.answer):
            parts.append(prose(paragraph.with_evidence() if isinstance(paragraph, Note) else paragraph))
        return "\n\n".join(parts)

    def write(self) -> None:
        """report.html and its figures."""
        run = self._run
        source, datasets = run.provenance.source, run.provenance.datasets
        has_own_table = any(dataset.options for dataset in datasets)
        # Opened first, which fails at once in a folder that cannot be written to.
        with (
            unless_locked(),
            replacing(run.folder / "report.html") as partial,
            partial.open("w", encoding="utf-8") as page,
        ):
            drawn = [chapter.drawn() for chapter in self.chapters]
            images = [block for blocks in drawn for block in blocks if isinstance(block, Image)]
            self._write_figures(images)
            html = fill(
                "report/run/page.html",
                run=run.provenance,
                counts=run.counts,
                answer=distinct(self.answer),
                cautions=distinct(cautions(run)),
                has_own_table=has_own_table,
                exploration=without_folders_and_cells(source) if has_own_table else source,
                sections=[(chapter, blocks) for chapter, blocks in zip(self.chapters, drawn, strict=True) if blocks],
                images={image.name: embedded(image.files["svg"]) for image in images},
                datasets=table_block("Data", pd.DataFrame([_about(run, each) for each in datasets])),
            )
            page.write(html)

    def _write_figures(self, images: list[Image]) -> None:
        folder = self._run.folder / "figures"
        folder.mkdir(exist_ok=True)
        files = {f"{image.name}.{suffix}": content for image in images for suffix, content in image.files.items()}
        for name, content in files.items():
            with unless_locked(), replacing(folder / name) as partial:
                partial.write_bytes(content)

        # Only ours are ever deleted: a user may keep files of their own in the folder.
        ours = "|".join([_FIGURE_NAMES, *(paper.figures for paper in self._papers)])
        for path in folder.iterdir():
            if re.fullmatch(rf"({ours})\.(svg|png)", path.name) and path.name not in files:
                path.unlink(missing_ok=True)


def _about(run: StoredRun, dataset: DatasetRecord) -> dict[str, Any]:
    """A row of the page's table of data. What does not apply is None, and a simulated set has no counts."""
    classes = classes_of(dataset)
    sizes = [f"{name} ({count:,} rows)" for name, count in zip(classes, dataset.counts, strict=False)]
    if _has_few_untested(run, dataset):
        sizes = classes
    return {
        "dataset": describe({"dataset": dataset.name} | dataset.settings, ["dataset", *dataset.settings]),
        "rows": sum(dataset.counts) or None,
        "features": dataset.settings.get("features", len(dataset.features)),
        "outcome": None if classes else dataset.outcome,
        "classes": ", ".join(sizes) or None,
        "positive": classes[1] if len(sizes) == 2 else None,
        "grouped_by": dataset.options.get("group"),
        "fingerprint": dataset.fingerprint,
    }


def _has_few_untested(run: StoredRun, dataset: DatasetRecord) -> bool:
    """Whether the sites that were never held out may be so few patients that the totals would give their outcomes."""
    if "site" not in run.results:
        return False
    tested = run.results[run.results["dataset"] == dataset.name].dropna(subset="site").drop_duplicates("site")
    if tested.empty:
        return False
    untested_sites = len(dataset.sites) - len(tested)
    untested_rows = sum(dataset.counts) - tested["test_rows"].sum()
    fewest_patients = untested_sites if dataset.grouped else untested_rows
    return 0 < fewest_patients < FEWEST_PATIENTS
