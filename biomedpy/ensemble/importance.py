"""What an ensemble relies on: permutation importance, and partial dependence."""

from collections.abc import Callable, Sequence

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import PartialDependence
from biomedpy.model.member import Member, by_preparation
from biomedpy.outcomes.predictions import probabilities
from biomedpy.stats.auc import AucMeasure, Cases, truth_of

_MAX_ROWS = 2000  # of each set
_MAX_SHUFFLES = 5
_CELLS = 50_000  # above this many, features get fewer shuffles
_DEPENDENCE_FEATURES, _DEPENDENCE_ROWS, _DEPENDENCE_POINTS = 20, 100, 10


def importances(sets: Sequence[tuple[Sequence[Member], Floats, np.ndarray]], classes: int) -> Floats:
    """The AUC lost when a feature is shuffled. Each set has an ensemble, and values and labels that it never saw."""
    random, lost = np.random.default_rng(0), np.zeros((len(sets), sets[0][1].shape[1]))
    for of_set, (members, values, labels) in zip(lost, sets, strict=True):
        # An AUC ignores the classes' shares, so a sample may as well keep the rare ones whole.
        each = [random.permutation(np.flatnonzero(labels == label)) for label in range(classes)]
        rows = np.concatenate([part[: _MAX_ROWS // classes] for part in each])
        areas = AucMeasure([Cases(truth_of(labels[rows], classes), rows)])
        shuffles = int(np.clip(_CELLS // (len(rows) * values.shape[1]), 1, _MAX_SHUFFLES))
        # A shuffled row must be as likely to come from a class as in the whole table.
        donors = random.choice(len(labels), (shuffles, len(rows)))
        used = np.unique(
            np.concatenate([each.preparation.source_features[each.predictor.used_inputs] for each in members])
        )
        changed = _with_each_replaced(members, values[rows], values[donors.ravel()], [-1, *used])
        plain, *others = (np.mean([areas.of([part]).value for part in log_odds]) for log_odds in changed)
        of_set[used] = plain - np.array(others)
    return lost.mean(axis=0)


def partial_dependence(classifier: Classifier, values: Floats, lost: Floats) -> dict[str, PartialDependence]:
    """Of the most important features, over a sample of the rows: at spread quantiles, or at the commonest levels."""
    rows = values[np.random.default_rng(0).permutation(len(values))[:_DEPENDENCE_ROWS]]
    donors, grids = np.tile(rows, (_DEPENDENCE_POINTS, 1)), {}
    for column in np.argsort(-lost, kind="stable")[:_DEPENDENCE_FEATURES]:
        known = values[~np.isnan(values[:, column]), column]
        distinct, counts = np.unique(known, return_counts=True)
        if classifier.features[column].levels is None and len(distinct) > _DEPENDENCE_POINTS:
            grid = np.unique(np.quantile(known, np.linspace(0.03, 0.97, _DEPENDENCE_POINTS), method="nearest"))
        else:
            grid = np.sort(distinct[np.argsort(-counts, kind="stable")[:_DEPENDENCE_POINTS]])
        if len(grid):
            grids[column], donors[:, column] = grid, np.repeat(np.resize(grid, _DEPENDENCE_POINTS), len(rows))
    found, classes = {}, classifier.classes[-len(classifier.link) :]
    changed = _with_each_replaced(classifier.members, rows, donors, list(grids))
    for (column, grid), log_odds in zip(grids.items(), changed, strict=True):
        means = np.array([probabilities(part, classifier.link).mean(axis=0) for part in log_odds[: len(grid)]])
        levels = classifier.features[column].levels
        found[classifier.features[column].name] = PartialDependence(
            values=grid.tolist() if levels is None else [levels[int(code)] for code in grid],
            probabilities=dict(zip(classes, means.round(6).T.tolist(), strict=True)),
        )
    return found


def _with_each_replaced(members: Sequence[Member], values: Floats, donors: Floats, features: Sequence[int]) -> Floats:
    """(feature, copy, row, column) log-odds, for as many copies of the rows as there are donors. -1 replaces none."""
    copies = len(donors) // len(values)
    total = np.zeros((len(features), len(donors), len(members[0].link)))
    for group in by_preparation(members):
        preparation = group[0].preparation
        inputs, donated = np.tile(preparation.apply(values), (copies, 1)), preparation.apply(donors)
        source_features = preparation.source_features
        places = [np.flatnonzero(source_features == feature) for feature in features]
        for member in group:
            scores: Callable[..., Floats] = member.predictor.with_replaced(inputs, donated)
            plain, is_used = scores(np.arange(0)), np.zeros(preparation.inputs, bool)
            is_used[member.predictor.used_inputs] = True
            for sums, at in zip(total, places, strict=True):
                sums += member.weight * member.log_odds(scores(at) if is_used[at].any() else plain)
    return total.reshape(len(features), copies, len(values), -1) / sum(member.weight for member in members)
