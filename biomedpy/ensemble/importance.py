"""Permutation importance: the AUC that held-out rows lose when one feature is shuffled among them."""

from collections.abc import Iterator, Sequence

import numpy as np

from biomedpy.analysis.areas import Areas, Cases, truth_of
from biomedpy.data.table import Floats
from biomedpy.model.member import Member, by_preparation

_MAX_ROWS = 2000  # of each set
_MAX_SHUFFLES = 5
_CELLS = 50_000  # above this many, features get fewer shuffles


def importances(sets: Sequence[tuple[Sequence[Member], Floats, np.ndarray]], classes: int) -> Floats:
    """Each set has an ensemble, and the values and labels of rows that it never saw."""
    random, lost = np.random.default_rng(0), []
    for members, values, labels in sets:
        # An AUC ignores the classes' shares, so a sample may as well keep the rare ones whole.
        each = [random.permutation(np.flatnonzero(labels == label)) for label in range(classes)]
        rows = np.concatenate([part[: _MAX_ROWS // classes] for part in each])
        areas = Areas([Cases(truth_of(labels[rows], classes), rows)])
        shuffles = int(np.clip(_CELLS // (len(rows) * values.shape[1]), 1, _MAX_SHUFFLES))
        # A shuffled row must be as likely to come from a class as in the whole table.
        donors = random.choice(len(labels), (shuffles, len(rows)))
        plain, *changed = (
            np.mean([areas.of([part]).value for part in log_odds])
            for log_odds in _with_each_replaced(members, values[rows], values[donors.ravel()])
        )
        lost.append(plain - np.array(changed))
    return np.mean(lost, axis=0)


def _with_each_replaced(members: Sequence[Member], values: Floats, donors: Floats) -> Iterator[Floats]:
    """(shuffle, row, column) log-odds: first as they are, and then with each feature taken from the donors."""
    shuffles, started = len(donors) // len(values), []
    for group in by_preparation(members):
        preparation = group[0].preparation
        inputs, donated = np.tile(preparation.apply(values), (shuffles, 1)), preparation.apply(donors)
        owners = preparation.owners
        started += [(member, owners, member.predictor.with_replaced(inputs, donated)) for member in group]
    for feature in range(-1, values.shape[1]):
        total = sum(member.log_odds(scores(np.flatnonzero(owners == feature))) for member, owners, scores in started)
        yield np.reshape(total, (shuffles, len(values), -1))
