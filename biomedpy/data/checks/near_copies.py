"""Rows that lie in small, tight clusters, as the replicates of a sample do.

Among independent rows in d dimensions, with r(j) the distance to a row's j-th neighbour, j d log(r(j + 1) / r(j)) is
a standard exponential variable, whatever the density (Levina and Bickel, 2004). A row with j near copies has a far
larger jump there. The farther neighbours estimate d. Clusters that overlap leave no jump, but their labels show them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats, Indices
from biomedpy.data.checks.chance import binomial_surprise, sample_of
from biomedpy.data.checks.points import (
    measurement_columns,
    nearest_rows,
    rounding_steps,
    sampled_values,
    squared_distances,
    standardised,
)
from biomedpy.data.checks.subjects import (
    FEWEST_SUBJECTS,
    MOST_REPLICATES,
    Codes,
    class_counts,
    count_repeated,
    linked,
    renumbered,
)

_FEWEST_ROWS = 20
_FEWEST_COLUMNS = 3
_MOST_VALUES = 1_000_000  # that distances are computed from
_MOST_DISTANCES = 1_500_000  # from the probes
_BLOCK_ROWS = 1500  # that are all compared with each other
_ROUNDS = 4  # of cutting a larger table into blocks
_FEW_COPIES = 5  # a looser cluster of more rows may be a batch or a small site
_MOST_COPIES = 60
_VERY_TIGHT = 0.3  # a near copy's distance, over that of the next neighbour
_TIGHT = 0.5
_LOOSE = 0.9
_FARTHER = slice(10, 20)  # the neighbours whose labels the nearest one's is compared with
_SURPRISE = 18
_LARGEST_SHARE = 0.15  # of the rows, in one cluster
_FEWEST_IN_CLASS = 30  # in a smaller class, those are of another anyway


class _Evidence(NamedTuple):
    jump: float  # which an independent row exceeds with a probability under 1.7 exp(-jump)
    ratio: float  # of the distances on its two sides
    share: float  # of the rows that must have one
    rows: int


_IN_MANY_ROWS = _Evidence(jump=3, ratio=_LOOSE, share=0.4, rows=12)
_IN_FEW_ROWS = _Evidence(jump=7, ratio=_TIGHT, share=0.04, rows=8)


class _Jumps(NamedTuple):
    """Each probe's largest."""

    neighbours: Indices  # (probe, neighbour) from the nearest
    squares: Floats  # (probe, neighbour)
    copies: Indices  # (probe,) the neighbours before the jump
    sizes: Floats  # (probe,)
    ratios: Floats  # (probe,)

    def meet(self, evidence: _Evidence) -> np.ndarray:
        return (self.sizes > evidence.jump) & (self.ratios < evidence.ratio)

    def suffice(self, evidence: _Evidence) -> bool:
        return bool(self.meet(evidence).sum() >= max(evidence.rows, evidence.share * len(self.sizes)))


def near_copy_clusters(values: Floats, labels: Codes) -> Codes | None:
    """Each row's cluster, if there are any beyond chance."""
    columns = measurement_columns(values)[: max(10, _MOST_VALUES // len(values))]
    if len(columns) < _FEWEST_COLUMNS:
        return None
    measured = values.take(columns, axis=1)
    rows = _rows_with_own_values(measured)
    if len(rows) < _FEWEST_ROWS:
        return None
    points = standardised(measured if len(rows) == len(values) else measured[rows])
    rounding = float((rounding_steps(sampled_values(points)) ** 2).sum() / 6)  # the squared distance that it can hide

    probes = sample_of(len(points), min(300, max(16, _MOST_DISTANCES // len(points))))
    jumps = _largest_jumps(points, probes, rounding)
    evidence = next(filter(jumps.suffice, (_IN_MANY_ROWS, _IN_FEW_ROWS)), None)
    if evidence is _IN_FEW_ROWS and not _share_labels(labels[rows], probes, jumps, evidence):
        evidence = None
    copies = _neighbours_with_own_label(labels[rows], probes, jumps.neighbours)
    if evidence is None and not copies:
        return None
    while True:
        starts, ends = _links(points, rounding, evidence, copies)
        clusters = linked(len(values), rows[starts], rows[ends])
        if copies <= 1 or np.bincount(clusters).max() <= _LARGEST_SHARE * len(values):
            break
        copies -= 1  # overlapping clusters have run together
    clusters = _without_whole_classes(clusters, labels)
    return clusters if count_repeated(clusters) >= FEWEST_SUBJECTS else None


def _rows_with_own_values(values: Floats) -> Indices:
    """Rows cluster by chance where they are mostly missing, or at a floor such as 0 or a limit of detection."""
    is_missing = np.isnan(values)
    floors = np.nanmin(sampled_values(values), axis=0)
    has_enough = (values > floors).sum(axis=1) >= _FEWEST_COLUMNS
    return np.flatnonzero(has_enough & (is_missing.mean(axis=1) <= 0.25))


def _share_labels(labels: Codes, probes: Indices, jumps: _Jumps, evidence: _Evidence) -> bool:
    """A few near copies matter only then."""
    agree = labels[probes] == labels[jumps.neighbours[:, 0]]
    return bool(agree[jumps.meet(evidence)].mean() >= 0.85)


def _neighbours_with_own_label(labels: Codes, probes: Indices, neighbours: Indices) -> int:
    """How many of its nearest share a row's label, where the farther ones hardly do. A real signal fades slowly."""
    sizes = np.bincount(labels)
    if sizes[sizes > 0].min() < _FEWEST_IN_CLASS:
        return 0
    by_chance = 1 - float(((sizes / len(labels)) ** 2).sum())
    differing = (labels[neighbours] != labels[probes, None]).mean(axis=0)  # (neighbour,)
    farther = float(differing[_FARTHER].mean())
    if farther < 0.85 * by_chance or differing[0] > 0.6 * farther:
        return 0
    agreeing = (1 - differing[0]) * len(probes)
    if binomial_surprise(agreeing, len(probes), 1 - farther) < _SURPRISE:
        return 0
    return int(np.argmax(differing > 0.8 * farther))


def _largest_jumps(points: Floats, probes: Indices, rounding: float) -> _Jumps:
    most_copies = min(_MOST_COPIES, len(points) // 5)
    first_far = min(MOST_REPLICATES, most_copies)
    ranks = np.arange(1, most_copies + first_far + 1)
    all_squares = squared_distances(points, probes)
    neighbours = nearest_rows(all_squares, len(ranks) + 1)
    squares = np.take_along_axis(all_squares, neighbours, axis=1).clip(0) + rounding + 1e-12

    log_ratios = np.diff(np.log(squares), axis=1) / 2
    spacings = ranks * log_ratios
    dimensions = np.log(2) / np.maximum(np.median(spacings[:, first_far:], axis=1), 1e-9)  # from their median
    dimensions = np.minimum(dimensions, min(np.median(dimensions), points.shape[1]))

    sizes = dimensions[:, None] * spacings - 2 * np.log(ranks)  # which allows for having tried every rank
    ratios = np.exp(-log_ratios)
    sizes[
        ratios >= np.select([ranks <= _FEW_COPIES, ranks <= MOST_REPLICATES], [_LOOSE, _TIGHT], _VERY_TIGHT)
    ] = -np.inf
    largest = sizes[:, :most_copies].argmax(axis=1)
    each = np.arange(len(probes))
    return _Jumps(neighbours, squares, largest + 1, sizes[each, largest], ratios[each, largest])


def _links(points: Floats, rounding: float, evidence: _Evidence | None, copies: int) -> tuple[Indices, Indices]:
    """From each row to its near copies. No label decides a link, or the estimates would be too low instead."""
    starts, ends = [], []
    for block in _blocks(points):
        jumps = _largest_jumps(points[block], np.arange(len(block)), rounding)
        is_copy = np.zeros(jumps.neighbours.shape, bool)
        if evidence is not None:
            is_copy = _before_jumps(jumps, evidence)
        if evidence is not _IN_MANY_ROWS and copies:
            is_copy[:, :copies] |= _are_mutual(jumps.neighbours[:, :copies])
        if evidence is _IN_MANY_ROWS or copies:
            is_copy[:, 0] = True
        rows, places = np.nonzero(is_copy)
        starts.append(block[rows])
        ends.append(block[jumps.neighbours[rows, places]])
    return np.concatenate(starts), np.concatenate(ends)


def _before_jumps(jumps: _Jumps, evidence: _Evidence) -> np.ndarray:
    """(row, neighbour). In a crowd a jump is small, so a neighbour as near as copies usually are counts too."""
    is_copy = jumps.meet(evidence)[:, None] & (np.arange(jumps.neighbours.shape[1]) < jumps.copies[:, None])
    if not is_copy.any():
        return is_copy
    return is_copy | (jumps.squares <= np.quantile(jumps.squares[is_copy], 0.75))


def _are_mutual(neighbours: Indices) -> np.ndarray:
    """(row, neighbour) whether the row is among that one's neighbours too."""
    return (neighbours[neighbours] == np.arange(len(neighbours))[:, None, None]).any(axis=2)


def _blocks(points: Floats) -> Iterator[Indices]:
    """The leaves of random projection trees (Dasgupta and Freund, 2008). Near copies share one in some tree."""
    random = np.random.default_rng(0)
    trees = 1 if len(points) <= _BLOCK_ROWS else _ROUNDS
    pending = [np.arange(len(points)) for _ in range(trees)]
    while pending:
        rows = pending.pop()
        if len(rows) <= _BLOCK_ROWS:
            yield rows
        else:
            projections = points[rows] @ random.normal(size=points.shape[1])
            pending += np.array_split(rows[np.argsort(projections)], 2)


def _without_whole_classes(clusters: Codes, labels: Codes) -> Codes:
    """A cluster with most of a class in it is a well-marked class, and no subject."""
    counts = class_counts(clusters, labels)
    is_class = ((counts > 1) & (2 * counts > counts.sum(axis=0))).any(axis=1)
    own_codes = len(counts) + np.arange(len(clusters))
    return renumbered(np.where(is_class[clusters], own_codes, clusters))
