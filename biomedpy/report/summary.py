"""What `explore` and `report` print: the answer, and the tables that it rests on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from biomedpy.report.answer import answer, cautions
from biomedpy.report.findings import findings, for_reading
from biomedpy.report.formats import as_text, prose

if TYPE_CHECKING:
    from biomedpy.store.reader import StoredRun

_LEADERS = 10
_MAX_ROWS = 200


def summary(run: StoredRun) -> str:
    tables = {}
    if found := findings(run):
        if found.annealing:
            tables["Improvement over ffsa"] = found.improvement
            tables["Improvement by ffsa's test AUC"] = found.ranges
        if found.claims is not None:
            tables["The claims of Mazurowski et al. (2008)"] = found.claims
        tables = tables or {"The leading configurations": found.leaders(_LEADERS)}
    parts = [f"{title}\n\n{as_text(for_reading(table, _MAX_ROWS))}" for title, table in tables.items()]
    # The answer comes last, where a terminal leaves it in view.
    return "\n\n".join([*parts, *map(prose, cautions(run)), *map(prose, answer(run))])
