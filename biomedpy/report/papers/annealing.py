"""What a report says of a run that sets ffsaroc against ffsa, after the Biomedtk paper (Ramos-Pollán et al.)."""

from collections.abc import Iterator

from biomedpy.comparison.tables import of_pairs
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.papers.most_improved import NAME, most_improved
from biomedpy.report.papers.ranges import ranges
from biomedpy.report.run.findings import Findings, Paper
from biomedpy.report.run.pairs_chapter import engines_compared, improvement_table

_RANGES_TITLE = "Improvement by ffsa's test AUC"


def chapters(found: Findings) -> list[Chapter]:
    """The comparison of engines, with the paper's additions."""
    trials = found.grid.trials
    pairs = found.pairs
    if pairs is None or pairs.baseline != "ffsa" or "ffsaroc" not in set(trials["algorithm"]):
        return []
    # Where the tuned comparison has said that one split allows no test, the paper's average need not.
    usual = engines_compared(found, pairs, warn_of_one_split=not found.is_tuned)
    by_range = ranges(pairs, None, METRIC)

    def blocks() -> Iterator[Block]:
        yield from usual.blocks()
        yield table_block(_RANGES_TITLE, by_range)

    is_wider_benchmark = found.is_tuned and trials["engine"].nunique() > 2
    if is_wider_benchmark:  # whose answer an average would only blur
        averages = usual._replace(blocks=blocks, paragraphs=())
    else:
        tables = {"Improvement over ffsa": improvement_table(pairs), _RANGES_TITLE: by_range}
        averages = usual._replace(blocks=blocks, tables=tables)
    return [averages, Chapter("most-improved", "The most improved pairs", lambda: [most_improved(pairs)])]


PAPER = Paper({"ranges": of_pairs(ranges)}, chapters, figures=NAME)
