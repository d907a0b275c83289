"""A run's report: its chapters, as the terminal's summary and as a page that needs no other file."""

import re
from collections.abc import Callable, Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from biomedpy._utils.files import replacing, unless_locked
from biomedpy._utils.text import counted
from biomedpy.comparison.grid import Grid, describe, summarise
from biomedpy.data.table import DEPENDENT_ROWS
from biomedpy.errors import InputError, suggest
from biomedpy.exploration.revisions import outdated_notes
from biomedpy.report.blocks import Block, Chapter, DisplayTable, Image
from biomedpy.report.formats import MAX_ROWS, as_text, for_reading, prose, table_block
from biomedpy.report.plots.style import embedded, styled
from biomedpy.report.run.best_chapter import winners
from biomedpy.report.run.features_chapter import selected_features
from biomedpy.report.run.figures import Picture, axis_effects
from biomedpy.report.run.findings import Findings, Paper
from biomedpy.report.run.pairs_chapter import comparison
from biomedpy.report.run.sites_chapter import held_out_sites
from biomedpy.report.run.tuning_chapter import column_sets, tuned_engines
from biomedpy.report.templates import fill
from biomedpy.store.reader import StoredRun

_LEADERS = 10
_MAX_TEXT_ROWS = 200
_MAX_WARNINGS = 5


class RunReport:
    def __init__(self, run: StoredRun, papers: Sequence[Paper], baselines: Sequence[str]) -> None:
        self._run, self._papers = run, papers
        self._found = Findings(Grid(run, baselines)) if (run.results["status"] == "ok").any() else None
        self.chapters = [*self._findings(), Chapter("failures", "Failed trials", self._failures)]

    def _findings(self) -> Iterator[Chapter]:
        if not (found := self._found):
            yield Chapter("", "", list, ["No trial has succeeded yet, so there is nothing to compare."])
            return
        tuned = tuned_engines(found)
        yield from filter(None, [column_sets(found), tuned])
        of_papers = [chapter for paper in self._papers for chapter in paper.chapters(found)]
        yield from of_papers
        if "engines" not in [chapter.anchor for chapter in of_papers]:
            # Beside the tuned comparison, an average would only mislead.
            yield comparison(found)._replace(paragraphs=()) if tuned else comparison(found)
        yield from filter(None, [held_out_sites(found), selected_features(found)])
        yield Chapter("effects", "Effect of each axis", lambda: [axis_effects(found.grid)])
        yield Chapter(
            "leaderboard", "Leaderboard", lambda: [table_block("", found.leaders(MAX_ROWS), True, 2 * MAX_ROWS)]
        )
        yield winners(found)

    @property
    def answer(self) -> list[str]:
        """Paragraphs, the most important first."""
        paragraphs = [paragraph for chapter in self.chapters for paragraph in chapter.paragraphs]
        return paragraphs + [note for note in _notes(self._run) if DEPENDENT_ROWS in note]

    def figure(self, name: str) -> Figure:
        names = []
        with styled():
            for chapter in self.chapters:
                for picture in (block for block in chapter.blocks() if isinstance(block, Picture)):
                    if picture.name == name:
                        return picture.figure
                    names.append(picture.name)
        raise InputError(f'This run has no figure "{name}". {suggest(name, names) if names else "It has none yet."}')

    def brief(self) -> str:
        """As HTML, for a notebook."""
        return fill("report/run/brief.html", answer=self.answer, cautions=_cautions(self._run))

    def text(self) -> str:
        tables = {title: table for chapter in self.chapters for title, table in chapter.tables.items()}
        if self._found and not tables:
            tables = {"The leading configurations": self._found.leaders(_LEADERS)}
        parts = [f"{title}\n\n{as_text(for_reading(table, _MAX_TEXT_ROWS))}" for title, table in tables.items()]
        # The answer comes last, where a terminal leaves it in view.
        return "\n\n".join([*parts, *map(prose, [*_cautions(self._run), *self.answer])])

    def write(self, draw_all: Callable[[list[Chapter]], list[list[DisplayTable | Image]]] | None = None) -> None:
        run, chapters = self._run, self.chapters
        # Entering first fails at once in a folder that cannot be written to.
        with (
            unless_locked(),
            replacing(run.folder / "report.html") as partial,
            partial.open("w", encoding="utf-8") as page,
        ):
            drawn = draw_all(chapters) if draw_all else [chapter.drawn() for chapter in chapters]
            sections = [(chapter, blocks) for chapter, blocks in zip(chapters, drawn, strict=True) if blocks]
            images = [block for blocks in drawn for block in blocks if isinstance(block, Image)]
            self._write_figures({f"{each.name}.{kind}": file for each in images for kind, file in each.files.items()})
            shown = {each.name: embedded(each.files["svg"]) for each in images}
            parts = {"answer": self.answer, "cautions": _cautions(run), "datasets": _datasets(run), "images": shown}
            page.write(fill("report/run/page.html", run=run.provenance, counts=run.counts, sections=sections, **parts))

    def _write_figures(self, images: dict[str, bytes]) -> None:
        (folder := self._run.folder / "figures").mkdir(exist_ok=True)
        for name, content in images.items():
            with unless_locked(), replacing(folder / name) as partial:
                partial.write_bytes(content)
        # Only ours are ever deleted: a user may keep files of their own in the folder.
        ours = "|".join(
            [
                r"pairs|effects|best|classes-\d+|tuned|columns|ranks|settings|features|sites",
                *(paper.figures for paper in self._papers),
            ]
        )
        for path in folder.iterdir():
            if re.fullmatch(rf"({ours})\.(svg|png)", path.name) and path.name not in images:
                path.unlink(missing_ok=True)

    def _failures(self) -> Iterator[Block]:
        if len(failed := self._run.results[self._run.results["status"] != "ok"]):
            table = summarise(
                failed, ["dataset", "engine", "message"], trials=("trial", "size"), first_trial=("trial", "first")
            )
            table.attrs["notes"] = ["results.csv has every failed trial's settings."]
            yield table_block("", table)


def _cautions(run: StoredRun) -> list[str]:
    """What a reader must know before trusting the answer."""
    total, done, failed = run.counts.values()
    lines: list[str] = [*run.notes, *outdated_notes(run)]
    if (missing := total - done - failed) > 0:
        lines.append(
            f"The run is unfinished: {missing:,} of {total:,} trials are still to train, so figures may change."
        )
    if failed:
        lines.append(f"{failed:,} of {total:,} trials failed and are left out. Most said: {next(iter(run.failures()))}")
    warned = run.results.groupby(["engine", "warning"], sort=False).size().nlargest(_MAX_WARNINGS)
    lines += [f"{counted(count, 'trial')} of {engine}: {text}" for (engine, text), count in warned.items()]
    return lines + [note for note in _notes(run) if DEPENDENT_ROWS not in note]


def _notes(run: StoredRun) -> list[str]:
    notes = (
        note if note.startswith(record.name) else f"{record.name}: {note}"
        for record in run.provenance.datasets
        for note in record.notes
    )
    return list(dict.fromkeys(notes))


def _datasets(run: StoredRun) -> Block:
    rows = [
        {
            "dataset": describe({"dataset": record.name} | record.settings, ["dataset", *record.settings]),
            "rows": sum(record.counts) or None,
            "features": record.settings.get("features", len(record.features)),
            "classes": ", ".join(map("{} ({:,} rows)".format, record.classes, record.counts)) or None,
            "positive": record.classes[1] if len(record.counts) == 2 else None,
            "grouped_by": record.options.get("group"),
            "fingerprint": record.fingerprint,
        }
        for record in run.provenance.datasets
    ]
    return table_block("Data", pd.DataFrame(rows))
