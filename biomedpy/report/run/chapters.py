"""Which chapters a run's report has, and in what order."""

from collections.abc import Iterator, Sequence

from biomedpy.comparison.frames import summarise
from biomedpy.comparison.grid import remark
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import MAX_ROWS, table_block
from biomedpy.report.run import pairs_chapter
from biomedpy.report.run.best_chapter import best_configurations
from biomedpy.report.run.features_chapter import selected_features
from biomedpy.report.run.figures import axis_effects
from biomedpy.report.run.findings import Findings, Paper
from biomedpy.report.run.sites_chapter import held_out_sites
from biomedpy.report.run.tuning_chapter import column_sets, tuned_engines
from biomedpy.store.reader import StoredRun

NOTHING_YET = Chapter("", "", list, ["No trial has succeeded yet, so there is nothing to compare."])


def chapters_of(found: Findings, papers: Sequence[Paper]) -> list[Chapter]:
    """Those that apply, the most important first."""
    tuned = tuned_engines(found)
    of_papers = [chapter for paper in papers for chapter in paper.chapters(found)]

    # A paper may have its own form of the averages over the grid.
    averages = None
    if found.pairs and all(chapter.anchor != pairs_chapter.ANCHOR for chapter in of_papers):
        averages = pairs_chapter.engines_compared(found, found.pairs)
    if averages and tuned:  # beside the tuned comparison, an average in the answer would only mislead
        averages = averages._replace(paragraphs=())

    chapters = [
        column_sets(found),
        tuned,
        *of_papers,
        averages,
        held_out_sites(found),
        selected_features(found),
        Chapter("effects", "Effect of each axis", lambda: [axis_effects(found.grid)]),
        Chapter("leaderboard", "Leaderboard", lambda: [_leaderboard(found)]),
        best_configurations(found),
    ]
    return [chapter for chapter in chapters if chapter is not None]


def _leaderboard(found: Findings) -> Block:
    """Each engine's best may come on top of the leaders."""
    return table_block("", found.leaders(MAX_ROWS), sortable=True, limit=2 * MAX_ROWS)


def failed_trials(run: StoredRun) -> Chapter:
    def blocks() -> Iterator[Block]:
        failed = run.results[run.results["status"] != "ok"]
        if failed.empty:
            return
        keys = ["dataset", "engine", "message"]
        table = summarise(failed, keys, trials=("trial", "size"), first_trial=("trial", "first"))
        table.attrs["notes"] = [remark("failed-settings", "results.csv has every failed trial's settings.")]
        yield table_block("", table)

    return Chapter("failures", "Failed trials", blocks)
