"""The Biomedtk paper (Ramos-Pollán et al.): its table 5 and its figure 1, for runs that set ffsaroc against ffsa."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy.comparison.grid import Grid, cells, describe
from biomedpy.comparison.improvement import INCREASES, increases, percent
from biomedpy.comparison.pairs import Pairs
from biomedpy.comparison.tables import of_pairs
from biomedpy.outcomes.metrics import METRIC, METRICS
from biomedpy.outcomes.predictions import Predictions
from biomedpy.report.blocks import Block, Chapter
from biomedpy.report.formats import table_block
from biomedpy.report.plots.roc import draw_curve, prepare_axes
from biomedpy.report.plots.style import PALETTE, legend, plain
from biomedpy.report.run.figures import Picture, panels
from biomedpy.report.run.findings import Findings, Paper
from biomedpy.report.run.pairs_chapter import ONE_SPLIT, comparison, improvement_table

_AUC_EDGES = (0, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 1)
_OTHER_EDGES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1)
_SHOWN_SETTINGS = ("hidden", "outputs", "activation", "start_temp", "end_temp", "cycles")


def chapters(found: Findings) -> list[Chapter]:
    """The comparison of engines, with the paper's additions."""
    pairs = found.pairs
    if pairs is None or pairs.baseline != "ffsa" or "ffsaroc" not in set(found.grid.trials["algorithm"]):
        return []
    common, title, by_level = comparison(found), "Improvement by ffsa's test AUC", ranges(pairs, None, METRIC)

    def blocks() -> Iterator[Block]:
        yield from common.blocks()
        yield table_block(title, by_level)

    tables = {"Improvement over ffsa": improvement_table(pairs), title: by_level}
    # Where the tuned comparison has said that one split allows no test, the paper's average need not.
    paragraphs = (
        [text.replace(f" {ONE_SPLIT}", "") for text in common.paragraphs] if found.is_tuned else common.paragraphs
    )
    if found.is_tuned and found.grid.trials["engine"].nunique() > 2:
        paragraphs, tables = [], {}  # a wider benchmark, whose answer an average would only blur
    extremes = Chapter("most-improved", "The most improved pairs", lambda: [most_improved(pairs)])
    return [common._replace(blocks=blocks, paragraphs=paragraphs, tables=tables), extremes]


def ranges(pairs: Pairs, by: Sequence[str] | None, metric: str) -> pd.DataFrame:
    keys = pairs.keys(by) if by else []
    frame, notes = increases(pairs, keys, metric)
    if frame["candidate"].nunique() > 1:
        keys.append("candidate")
    edges = _AUC_EDGES if metric.endswith("_auc") else _OTHER_EDGES
    names = [f"({low:.2f}, {high:.2f}]" for low, high in pairwise(edges)] + ["all"]
    frame["cell"] = cells(frame, keys)
    rows = pd.MultiIndex.from_product([range(frame["cell"].max() + 1), range(len(names))])

    def binned(level: pd.Series, figures: dict[str, tuple[str, str]]) -> pd.DataFrame:
        # Rounding keeps an AUC of exactly 0.6 in the range that ends there.
        bins = np.searchsorted(edges[1:-1], level.round(7))
        both = pd.concat([frame.assign(bin=bins), frame.assign(bin=len(names) - 1)])
        found = both.groupby(["cell", "bin"]).agg(**figures).reindex(rows).reset_index(drop=True)
        return found.assign(pairs=found["pairs"].fillna(0).astype(int))

    control = binned((frame["base"] + frame["level"]) / 2, dict(list(INCREASES.items())[:3]))
    labels = frame.drop_duplicates("cell")[keys].iloc[rows.get_level_values(0)].reset_index(drop=True)
    labels["range"] = [names[position] for position in rows.get_level_values(1)]
    table = pd.concat([labels, binned(frame["base"], INCREASES), control.add_prefix("control_")], axis=1)
    if keys:
        table = table[table["pairs"] + table["control_pairs"] > 0]
    notes.append(
        f"Ranges are of the baseline's {METRICS[metric].label}, which makes a trend out of noise: a baseline that was "
        "unlucky leaves more room to improve. The control columns bin the same pairs by the mean of their two "
        "values. Trust a trend only if the control shows it too."
    )
    return pairs.grid.noted(table, notes)


def most_improved(pairs: Pairs) -> Picture | None:
    """Figure 1 of the Biomedtk paper."""
    chosen = list(_most_improved(pairs))
    if not chosen:
        return None
    rows, columns = (2, 2) if len(chosen) == 4 else (1, len(chosen))
    figure, places = panels(rows, columns, (2.9, 2.9), (0.65, 0.5, 0.3, 0.7), gaps=(0.8, 1.3))
    grid = pairs.grid
    for axes, (trials, tested, increase) in zip(places, chosen, strict=True):
        prepare_axes(axes)
        for (_, trial), held, color in zip(trials.iterrows(), tested, PALETTE, strict=False):
            labels, scores = held.truth[:, 0], held.scores[:, 0]
            label = f"{plain(trial['engine'], 20)}: AUC {trial[METRIC]:.3f}"
            draw_curve(axes, roc.curve(labels, scores), roc.binormal(labels, scores), label=label, color=color)
        legend(axes, loc="lower right")
        ours = trials.iloc[0]
        settings = dict.fromkeys([*(name for name in _SHOWN_SETTINGS if name in ours), *grid.engines[ours["engine"]]])
        details = describe(ours, [*settings, *(name for name in grid.study if name not in _title_keys(grid))])
        axes.set_title(f"{plain(describe(ours, _title_keys(grid)), 38)}: {increase:+.0f}%", y=1.15, fontsize=9)
        lines = textwrap.wrap(plain(details, 150), 56, max_lines=3)
        axes.text(
            0.5, 1.155, "\n".join(lines), fontsize=7, color="#555555", ha="center", va="top", transform=axes.transAxes
        )
    caption = (
        "The pairs that improved most, each from a different dataset or split. Solid curves are empirical. Dashed "
        "ones are binormal fits, left out where the fit is degenerate. These are the extremes, not typical pairs."
    )
    return Picture("most-improved", figure, caption)


def _title_keys(grid: Grid) -> list[str]:
    return [name for name in grid.study if name in ("dataset", "test_fraction", "prevalence")]


def _most_improved(pairs: Pairs) -> Iterator[tuple[pd.DataFrame, list[Predictions], float]]:
    grid = pairs.grid
    two_classes = [record.name for record in grid.run.provenance.datasets if len(record.classes) == 2]
    frame = pairs.labelled(_title_keys(grid)).assign(increase=percent(pairs, METRIC))
    frame = frame[frame["dataset"].isin(two_classes) & (frame["increase"] > 0)].sort_values("increase", ascending=False)
    for row in frame.drop_duplicates(_title_keys(grid)).head(4).to_dict("records"):
        trials = grid.trials.iloc[[row["ours"], row["theirs"]]]
        if tested := grid.held_out(list(trials["trial"])):
            yield trials, tested, row["increase"]


PAPER = Paper({"ranges": of_pairs(ranges)}, chapters, "most-improved")
