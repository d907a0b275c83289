"""Which features were selected, and how steadily."""

from biomedpy.comparison.features import features, selects
from biomedpy.errors import InputError
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.run.findings import Findings
from biomedpy.report.run.tuning_figures import selected

_MAX_SPLITS = 2000


def selected_features(found: Findings) -> Chapter | None:
    grid = found.grid
    examples = grid.trials.drop_duplicates([name for name in ("engine", "select", "screen") if name in grid.trials])
    if grid.trials["split"].nunique() > _MAX_SPLITS or not any(
        map(selects, filter(None, grid.run.trials(examples["trial"])))
    ):
        return None

    def blocks() -> list:
        try:
            table = features(grid, None, METRIC)
        except InputError:
            return []
        if table["selected"].min() == 1 or table["selected"].max() == 0:
            return []
        return [selected(table), table_block("", table[table["selected"] > 0], sortable=True, limit=100)]

    return Chapter("features", "Selected features", blocks)
