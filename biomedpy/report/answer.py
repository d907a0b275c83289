"""A run's answer in plain words: what did best, by how much, and how sure that is."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from biomedpy import roc
from biomedpy.analysis.best import setting_columns
from biomedpy.analysis.grid import cells, describe, spell, summarise
from biomedpy.analysis.significance import ALPHA
from biomedpy.analysis.winners import per_class
from biomedpy.papers.claims import FAILS, HOLDS, MIXED, UNTESTABLE
from biomedpy.papers.imbalance import on_own_objective
from biomedpy.papers.imbalance import setting_columns as imbalance_columns
from biomedpy.report.findings import METRIC, Findings, findings
from biomedpy.report.formats import p_text
from biomedpy.text import counted

if TYPE_CHECKING:
    from biomedpy.store.reader import StoredRun

_MAX_SENTENCES = 6
_OPTIMISTIC = "optimistic, as the same test rows chose it"


def answer(run: StoredRun) -> list[str]:
    """Paragraphs, the most important first."""
    found = findings(run)
    if found is None:
        return ["No trial has succeeded yet, so there is nothing to compare."]
    parts = [_engines(found), _prevalence(found)]
    if found.imbalance is not None and not found.annealing:
        parts.reverse()
    return [paragraph for part in [*parts, _winners(found)] for paragraph in part]


def cautions(run: StoredRun) -> list[str]:
    """What a reader must know before trusting the answer."""
    total, reasons = run.counts["trials"], run.results["message"][run.results["status"] != "ok"]
    lines = []
    if (missing := total - len(run.results)) > 0:
        lines.append(
            f"The run is unfinished: {missing:,} of {total:,} trials are still to train, so figures may change."
        )
    if len(reasons):
        lines.append(f"{len(reasons):,} of {total:,} trials failed and are left out. The first said: {reasons.iloc[0]}")
    notes = (
        note if note.startswith(record.name) else f"{record.name}: {note}"
        for record in run.provenance.datasets
        for note in record.notes
    )
    return lines + list(dict.fromkeys(notes))


def _engines(found: Findings) -> list[str]:
    if found.pairs is None or (tests := found.paired_by_dataset) is None:
        return []
    pairs, baseline = found.pairs, found.pairs.baseline
    frame = pairs.links.assign(ours=pairs.ours(METRIC), theirs=pairs.theirs(METRIC))
    frame["ahead"], frame["behind"] = frame["ours"] > frame["theirs"], frame["ours"] < frame["theirs"]
    means = summarise(
        frame,
        ["candidate"],
        ours=("ours", "mean"),
        theirs=("theirs", "mean"),
        ahead=("ahead", "sum"),
        behind=("behind", "sum"),
        pairs=("ahead", "size"),
    )
    means = means.assign(gain=means["ours"] - means["theirs"]).sort_values("gain", ascending=False)
    # An engine that also sought the full AUC is judged by that.
    twins = means["candidate"].str.replace("(objective=pauc)", "(objective=auc)")
    means = means[(twins == means["candidate"]) | ~twins.isin(means["candidate"])]
    top = means.iloc[0]
    if abs(top["gain"]) < 0.0005:
        opening = f"Averaged over the grid, {top['candidate']} and {baseline} were level:"
    else:
        winner = top["candidate"] if top["gain"] > 0 else baseline
        opening = f"Averaged over the grid, {winner} came out ahead:"
    sentences = [
        f"{'The' if index else 'the'} {_margin(row, baseline)} "
        + _certainty(tests[tests["candidate"] == row["candidate"]], row["gain"] >= 0, baseline)
        for index, row in enumerate(means.head(_MAX_SENTENCES).to_dict("records"))
    ]
    if tests["splits"].max() == 1:
        sentences[-1] += (
            "Each comparison rests on a single split, which cannot tell a real difference from luck: "
            "set split.repeats or split.folds for a test."
        )
    return [sentence.strip() for sentence in [f"{opening} {sentences[0]}", *sentences[1:]]]


def _margin(row: dict, baseline: str) -> str:
    """Told from the side of the engine that is ahead."""
    sides = [(row["candidate"], row["ours"], row["ahead"]), (baseline, row["theirs"], row["behind"])]
    (leader, high, wins), (other, low, _) = sides if row["gain"] >= 0 else sides[::-1]
    return (
        f"mean test AUC was {high:.3f} for {leader} and {low:.3f} for {other}, "
        f"and {leader} won {wins:,} of {counted(row['pairs'], 'pair')}."
    )


def _certainty(rows: pd.DataFrame, candidate_leads: bool, baseline: str) -> str:
    tested = rows[rows["p_value"].notna()]
    if tested.empty:
        return ""
    if len(rows) == 1:
        row = tested.iloc[0]
        verdict = "statistically significant" if row["p_value"] < ALPHA else "within what chance could give"
        name = "p" if row["p_value"] == row["p_unadjusted"] else "Holm-adjusted p"
        p_value = f"{name} = {p_text(row['p_value'])}".replace("= <", "< ")
        low, high = sorted(np.copysign(1, row["difference"]) * row[["ci_low", "ci_high"]])
        gap = abs(row["difference"])
        return f"The difference of {gap:.3f} is {verdict} (95% interval {low:z.3f} to {high:z.3f}, {p_value})."
    significant = tested["difference"][tested["p_value"] < ALPHA]
    if significant.empty:
        return (
            f"On each of the {counted(len(tested), 'dataset')} tested, the difference is within what chance could give."
        )
    leader, leads = (rows["candidate"].iloc[0], significant) if candidate_leads else (baseline, -significant)
    better, worse = (side.sum() or "none" for side in (leads > 0, leads < 0))
    return (
        f"After Holm's correction, {leader} is significantly better on {better} of the "
        f"{counted(len(tested), 'dataset')} tested, and worse on {worse}."
    )


def _prevalence(found: Findings) -> list[str]:
    if found.imbalance is None:
        return []
    rows = on_own_objective(found.grid, found.imbalance, METRIC)
    plain = "balance" in rows and (rows["balance"] == "none").any()
    rows = rows[rows["balance"] == "none"] if plain else rows
    codes = cells(rows, [name for name in imbalance_columns(found.grid) if name != "prevalence"])
    levels = rows.assign(cell=codes).pivot(index="cell", columns="prevalence", values="test_auc_mean")
    ends = levels.iloc[:, [-1, 0]].dropna().mean()
    paragraphs = []
    if levels.shape[1] > 1 and ends.notna().all():
        paragraphs.append(
            f"As the training rows' prevalence dropped from {spell(ends.index[0])} to {spell(ends.index[1])}, the mean "
            f"test AUC went from {ends.iloc[0]:.3f} to {ends.iloc[1]:.3f}{' without compensation' * bool(plain)}."
        )
    if found.claims is not None:
        verdicts = found.claims.drop_duplicates("claim").groupby("claim_verdict")["claim"].agg(list)
        words = {HOLDS: "supports", MIXED: "partly supports", FAILS: "does not support", UNTESTABLE: "cannot test"}
        parts = [f"{word} {_claims(verdicts[name])}" for name, word in words.items() if name in verdicts]
        paragraphs.append(f"Of the six claims of Mazurowski et al. (2008), this run {'; '.join(parts)}.")
    return [" ".join(paragraphs)] if paragraphs else []


def _winners(found: Findings) -> list[str]:
    winners, board = found.winners, found.board
    sizes = np.diff([*np.flatnonzero(board["rank"] == 1), len(board)])
    if len(winners) > 2:
        means = winners[f"{METRIC}_mean"]
        text = (
            f"Over the {len(winners):,} combinations of data and split, the best test AUC ranges from "
            f"{means.min():.3f} to {means.max():.3f}."
        )
        if len(found.grid.engines) > 1:
            tally = (f"{engine} in {count:,}" for engine, count in winners["engine"].value_counts().items())
            text += f" The best configuration used {', '.join(tally)}."
        return [text + f" A winner's own figure is {_OPTIMISTIC}." * bool(sizes.max() > 1)]
    rows = zip(winners.to_dict("records"), sizes, strict=True)
    return [_winner(found, row, size) + _weakest_class(found, row["configuration"]) for row, size in rows]


def _winner(found: Findings, row: dict, size: int) -> str:
    name, mean = describe(row, setting_columns(found.grid, found.keys)), row[f"{METRIC}_mean"]
    subject = f"the best of {size:,} configurations was {name}, with" if size > 1 else f"{name} had"
    if row["trials"] > 1:
        figure = f"a mean test AUC of {mean:.3f} (SD {row[f'{METRIC}_sd']:.3f} over {row['trials']:,} splits)"
    else:
        figure = f"a test AUC of {mean:.3f}{_interval(found, row['configuration'])}"
    text = f"On {describe(row, found.keys)}, {subject} {figure}."
    if pd.notna(row.get("corrected")):
        lead = "Corrected for the luck of the winner" if size > 1 else "On new cases"
        return f"{text} {lead}, expect {row['corrected']:.3f}{_between(row['corrected_low'], row['corrected_high'])}."
    return f"{text} That figure is {_OPTIMISTIC}." if size > 1 else text


def _weakest_class(found: Findings, configuration: str) -> str:
    """A mean over several classes can hide one that is hardly ever found."""
    trials = found.grid.trials[found.grid.trials["configuration"] == configuration]
    classes = found.grid.dataset(trials.iloc[0]).classes
    if len(classes) == 2 or not (tested := found.grid.held_out(list(trials["trial"]))):
        return ""
    worst = per_class(classes, tested).sort_values("recall").iloc[0]
    return (
        f" The AUC is a mean over {len(classes)} classes. The lowest recall is {worst['recall']:.2f}, "
        f"for class {worst['class']}."
    )


def _interval(found: Findings, configuration: str) -> str:
    """Of the AUC of a configuration's one trial."""
    trials = found.grid.trials
    tested = found.grid.held_out(list(trials["trial"][trials["configuration"] == configuration]))
    if tested is None or tested[0].scores.shape[1] > 1:
        return ""
    estimate = roc.auc_interval(tested[0].positives(0), tested[0].scores[:, 0], groups=tested[0].groups)
    return _between(estimate.low, estimate.high)


def _between(low: float | None, high: float | None) -> str:
    return "" if pd.isna(low) or low == high else f" (95% interval {low:.3f} to {high:.3f})"


def _claims(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"claims {', '.join(others)} and {last}" if others else f"claim {last}"
