"""The best configurations, in words."""

from typing import Any

import pandas as pd

from biomedpy.comparison.grid import Grid, classes_of
from biomedpy.comparison.leaderboard import competitions, setting_columns
from biomedpy.comparison.per_class import per_class
from biomedpy.comparison.setting_text import describe
from biomedpy.outcomes.metrics import METRIC
from biomedpy.report.numbers import estimate_text
from biomedpy.report.run.findings import Findings
from biomedpy.stats.auc import auc_of, held_out_interval

_MAX_PARAGRAPHS = 2  # more winners are summed up in one
_LEFT_OUT = "is left out, as the same test rows chose it, which flatters it"
_UNBIASED = 'The table "choices" has estimates without that bias.'


def winners_paragraphs(found: Findings) -> list[str]:
    sizes = [len(competition) for competition in competitions(found.board)]
    if len(sizes) > _MAX_PARAGRAPHS:
        return [_many_winners(found, any_competed=max(sizes) > 1)]
    winners = found.winners.to_dict("records")
    return [_winner(found, winner, size) for winner, size in zip(winners, sizes, strict=True)]


def _many_winners(found: Findings, any_competed: bool) -> str:
    winners = found.winners
    opening = f"Over the {len(winners):,} combinations of data and split"
    if not any_competed:
        means = winners[f"{METRIC}_mean"]
        sentences = [f"{opening}, the test AUC ranges from {means.min():.3f} to {means.max():.3f}."]
    elif "corrected" in winners and winners["corrected"].notna().all():
        lowest, highest = winners["corrected"].min(), winners["corrected"].max()
        sentences = [
            f"{opening}, the best test AUC ranges from {lowest:.3f} to {highest:.3f}, "
            "corrected for the luck of the winner."
        ]
    else:
        sentences = [f"{opening}, each winner's own test AUC {_LEFT_OUT}.", _UNBIASED]
    if len(found.grid.engines) > 1:
        tally = [f"{engine} in {count:,}" for engine, count in found.winners["engine"].value_counts().items()]
        sentences.append(f"The best configuration used {', '.join(tally)}.")
    return " ".join(sentences)


def _winner(found: Findings, winner: dict[Any, Any], competitors: int) -> str:
    grid = found.grid
    trials = grid.trials_of(winner["configuration"])
    name = describe(winner, setting_columns(grid, found.keys))
    competed = competitors > 1
    where = f"On {describe(winner, found.keys)}"
    won = f"the best of {competitors:,} configurations was {name}"
    is_corrected = pd.notna(winner.get("corrected"))
    if competed and not is_corrected:
        return " ".join([f"{where}, {won}. Its own test AUC {_LEFT_OUT}.", _UNBIASED, *_weakest_class(grid, trials)])

    subject = f"{won}, with" if competed else f"{name} had"
    mean = winner[f"{METRIC}_mean"]
    if len(trials) > 1:
        result = f"a mean test AUC of {mean:.3f} (SD {winner[f'{METRIC}_sd']:.3f} over {len(trials):,} splits)"
    else:
        result = f"a test AUC of {_with_interval(mean, *_auc_limits(grid, trials))}"
    sentences = [f"{where}, {subject} {result}."]

    if is_corrected:
        opening = "Corrected for the luck of the winner" if competed else "On new cases"
        expected = _with_interval(winner["corrected"], winner["corrected_low"], winner["corrected_high"])
        sentences.append(f"{opening}, expect {expected}.")
        if competed and grid.is_nested:
            sentences.append("For a method, quote its tuned estimate instead.")
    return " ".join(sentences + _weakest_class(grid, trials))


def _with_interval(value: float, low: float | None, high: float | None) -> str:
    """An interval of no width is no interval."""
    return estimate_text(value, None if low == high else (low, high), label="95% interval")


def _auc_limits(grid: Grid, trial: pd.DataFrame) -> tuple[float | None, float | None]:
    """Of a single trial with two classes."""
    is_binary = len(classes_of(grid.dataset(trial.iloc[0]))) == 2
    sets = grid.held_out(trial) if is_binary else None
    if sets is None:
        return None, None
    estimate = held_out_interval(auc_of(sets), crossed=False)
    return estimate.low, estimate.high


def _weakest_class(grid: Grid, trials: pd.DataFrame) -> list[str]:
    """A mean over several classes can hide one that is hardly ever found."""
    classes = classes_of(grid.dataset(trials.iloc[0]))
    sets = grid.held_out(trials) if len(classes) > 2 else None
    if sets is None:
        return []
    weakest = per_class(classes, sets).sort_values("recall").iloc[0]
    return [
        f"The AUC is a mean over {len(classes)} classes.",
        f"The lowest recall is {weakest['recall']:.2f}, for class {weakest['class']}.",
    ]
