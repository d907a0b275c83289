"""What a report is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from biomedpy.report.formats import formatted, heading, is_numeric, one_line
from biomedpy.report.plots.style import render, styled
from biomedpy.report.run.figures import Picture

MAX_ROWS = 1000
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


class Image(NamedTuple):
    """A Picture, drawn."""

    name: str
    caption: str
    files: dict[str, bytes]  # by their suffixes


Block = Table | Picture | None  # None where there is nothing to show


class Chapter(NamedTuple):
    """One question's part of the answer, of the terminal's summary and of the page."""

    anchor: str
    title: str
    blocks: Callable[[], Iterable[Block]]  # drawn only for the page
    paragraphs: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = {}  # for the terminal, by title

    def drawn(self) -> list[Table | Image]:
        with styled(text_as_text=True):
            return [
                Image(block.name, block.caption, {kind: render(block.figure, kind) for kind in ("svg", "png")})
                if isinstance(block, Picture)
                else block
                for block in filter(None, self.blocks())
            ]


def for_reading(table: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Without empty columns, and cut to a length that can be read."""
    shown = table.head(rows).dropna(axis=1, how="all")
    if len(table) > rows:
        cut = f"These are the first {rows:,} of {len(table):,} rows: ask for the table by its name to get them all."
        shown.attrs["notes"] = [cut, *table.attrs.get("notes", [])]
    return shown


def table_block(title: str, frame: pd.DataFrame | None, sortable: bool = False, limit: int = MAX_ROWS) -> Table | None:
    if frame is None:
        return None
    shown = for_reading(frame, limit)
    if shown.shape[1] > _WIDE:
        shown = shown.drop(
            columns=[name for name in ("dataset", "test") if name in shown and shown[name].nunique() == 1]
        )
    rows = list(zip(*formatted(shown), strict=True))
    key = next((list(shown).index(name) for name in ("range", "site", "dataset") if name in shown), 0)
    can_total = not sortable and shown.columns[key] not in ("columns", "candidate", "engine")  # those are users' names
    totals = frozenset(index for index, row in enumerate(rows) if row[key] == "all" and can_total)
    notes = [one_line(note) for note in shown.attrs.get("notes", [])]
    return Table(title, [heading(name) for name in shown], is_numeric(shown), rows, notes, totals, sortable)
