"""What the page shows of a run, section by section."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from biomedpy.analysis.best import setting_columns
from biomedpy.analysis.grid import describe, summarise
from biomedpy.analysis.winners import CLASSES_NOTE, confusion, per_class
from biomedpy.papers.claims import CLAIMS
from biomedpy.papers.imbalance_figures import imbalance_panels
from biomedpy.report import figures
from biomedpy.report.figures import Picture
from biomedpy.report.findings import METRIC, Findings, findings, for_reading
from biomedpy.report.formats import formatted, heading, is_numeric, one_line
from biomedpy.report.style import PALETTE
from biomedpy.store.records import HeldOut

if TYPE_CHECKING:
    from biomedpy.store.reader import StoredRun

_MAX_ROWS = 1000
_MAX_CLASS_REPORTS = 4
_MAX_MATRIX = 30
_MAX_SPLITS = 1000  # behind a curve: more would cost time and memory, and look the same
_WIDE = 12  # columns


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    notes: list[str]
    totals: frozenset[int] = frozenset()  # positions of the rows that sum up others
    sortable: bool = False
    shades: list[list[float]] = field(default_factory=list)  # of a confusion matrix's cells, from 0 to 1


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Table | Picture]


def sections(run: StoredRun) -> list[Section]:
    parts: list[tuple[str, str, Iterator[Table | Picture | None]]] = []
    if found := findings(run):
        parts = [
            ("engines", "Engines compared", _comparison(found)),
            ("imbalance", "Class imbalance", _imbalance(found)),
        ]
        if not found.annealing:
            parts.reverse()
        parts += [
            ("effects", "Effect of each axis", iter([figures.axis_effects(found.grid)])),
            (
                "leaderboard",
                "Leaderboard",
                iter([_table("", found.leaders(_MAX_ROWS), sortable=True, limit=2 * _MAX_ROWS)]),
            ),
            ("best", "The best configurations", _winners(found)),
        ]
    parts.append(("failures", "Failed trials", _failures(run)))
    built = (Section(anchor, title, [block for block in blocks if block]) for anchor, title, blocks in parts)
    return [section for section in built if section.blocks]


def datasets(run: StoredRun) -> Table | None:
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
    return _table("Data", pd.DataFrame(rows))


def _table(title: str, frame: pd.DataFrame | None, sortable: bool = False, limit: int = _MAX_ROWS) -> Table | None:
    if frame is None:
        return None
    shown = for_reading(frame, limit)
    if shown.shape[1] > _WIDE:
        shown = shown.drop(
            columns=[name for name in ("dataset", "test") if name in shown and shown[name].nunique() == 1]
        )
    rows = list(zip(*formatted(shown), strict=True))
    key = next((list(shown).index(name) for name in ("range", "dataset") if name in shown), 0)
    totals = frozenset(index for index, row in enumerate(rows) if row[key] == "all" and not sortable)
    notes = [one_line(note) for note in shown.attrs.get("notes", [])]
    return Table(title, [heading(name) for name in shown], is_numeric(shown), rows, notes, totals, sortable)


def _comparison(found: Findings) -> Iterator[Table | Picture | None]:
    if found.pairs is None or found.paired_by_dataset is None:
        return
    baseline = one_line(found.pairs.baseline)
    yield _table(f"Improvement over {baseline}", found.improvement)
    yield figures.scatter(found.pairs)
    if found.paired_by_dataset["splits"].max() > 1:
        yield _table("Is the difference real?", found.paired_by_dataset)
        if found.paired is not found.paired_by_dataset:
            yield _table("The same test, cell by cell", found.paired, sortable=True)
    if found.annealing:
        yield _table(f"Improvement by {baseline}'s test AUC", found.ranges)
        yield figures.most_improved(found.pairs)


def _imbalance(found: Findings) -> Iterator[Table | Picture | None]:
    if found.imbalance is None:
        return
    if (claims := found.claims) is not None:
        verdicts = claims.drop_duplicates("claim")
        verdicts = verdicts[["claim"]].assign(
            statement=verdicts["claim"].map(CLAIMS), verdict=verdicts["claim_verdict"]
        )
        verdicts.attrs = {}
        yield _table("The claims of Mazurowski et al. (2008)", verdicts)
        counts = {
            f"agreeing_{name}_cells": [
                f"{agree} of {total}" if total else ""
                for agree, total in zip(claims[f"{name}_agree"], claims[f"{name}_cells"], strict=True)
            ]
            for name in ("auc", "pauc")
        }
        yield _table("The evidence", claims[["claim", "finding"]].assign(**counts, verdict=claims["verdict"]))
    yield from imbalance_panels(found.grid, found.imbalance)
    yield _table("Every configuration", found.imbalance, sortable=True)


def _winners(found: Findings) -> Iterator[Table | Picture | None]:
    """Curves are drawn for one winner of each dataset: the highest, where it was split in several ways."""
    grid = found.grid
    if 1 < len(found.winners) < len(found.board):
        yield _table("", found.winners.drop(columns=["rank", "configuration"]), sortable=True)
    winners = found.winners.sort_values(f"{METRIC}_mean", ascending=False).drop_duplicates(grid.data_axes).sort_index()
    series: list[tuple[str, list[HeldOut], int]] = []
    detailed: list[tuple[str, list[HeldOut], list[str]]] = []
    for row in winners.to_dict("records"):
        trials = grid.trials[grid.trials["configuration"] == row["configuration"]]
        drawn = trials[trials["repeat"] <= trials["repeat"].head(_MAX_SPLITS).max()]
        classes = grid.dataset(trials.iloc[0]).classes
        room = len(series) < len(PALETTE) if len(classes) == 2 else len(detailed) < _MAX_CLASS_REPORTS
        if not room or not (tested := grid.held_out(list(drawn["trial"]))):
            continue
        label = f"{describe(row, found.keys)} ({describe(row, setting_columns(grid, found.keys))})"
        if len(drawn) < len(trials):
            label += f", first {drawn['repeat'].nunique():,} repeats"
        if len(classes) == 2:
            series.append((label, tested, 0))
        if len(classes) > 2 or len(winners) == 1:
            detailed.append((label, tested, classes))
    if series:
        caption = "The best configuration of each dataset" + (
            ", as far as they fit." if len(winners) > len(PALETTE) else "."
        )
        if "prevalence" in grid.trials:
            caption += " Calibration aims at the training rows' prevalence, which the test rows need not share."
        yield figures.roc_and_calibration("best", series, caption)
    for number, (label, tested, classes) in enumerate(detailed, 1):
        if len(classes) > 2:
            each = [(f"class {name}", tested, column) for column, name in enumerate(classes)][: len(PALETTE)]
            which = "Each class" if len(each) == len(classes) else f"Each of the first {len(each)} classes"
            yield figures.roc_and_calibration(f"classes-{number}", each, f"{label}. {which} against the rest.")
        table = per_class(classes, tested)
        table.attrs["notes"] = [CLASSES_NOTE]
        yield _table(one_line(f"Each class of {label}"), table)
        if len(classes) <= _MAX_MATRIX:
            yield _confusion([one_line(name) for name in classes], confusion(len(classes), tested).tolist())


def _confusion(classes: list[str], matrix: list[list[int]]) -> Table:
    rows = [(name, *(f"{count:,}" for count in counts)) for name, counts in zip(classes, matrix, strict=True)]
    shades = [[0, *(count / max(sum(counts), 1) for count in counts)] for counts in matrix]
    notes = ["Rows are the true classes, and columns the predicted ones. A cell is shaded by its share of its row."]
    return Table(
        "Confusion matrix", ["true class", *classes], [False] + [True] * len(classes), rows, notes, shades=shades
    )


def _failures(run: StoredRun) -> Iterator[Table | None]:
    if len(failed := run.results[run.results["status"] != "ok"]):
        table = summarise(
            failed, ["dataset", "engine", "message"], trials=("trial", "size"), first_trial=("trial", "first")
        )
        table.attrs["notes"] = ["results.csv has every failed trial's settings."]
        yield _table("", table)
