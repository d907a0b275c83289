"""Whether a cohort holds rows that trained a model, beyond those that are equal by chance.

A model keeps a Bloom filter with one hash function, half of whose bits are set (Bloom, 1970). Every training row is
found in it, and so is every second other row. It thus shows the share of training rows in a cohort, and at most
doubles the odds that one given row is among them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from biomedpy._utils.arrays import Floats, Indices
from biomedpy._utils.notes import Note, Remedy, Severity
from biomedpy.data.checks.cohort.chance import for_any_case_mix

Keys = NDArray[np.uint64]
Groups = NDArray[np.int32] | None

_FALSE_ALARMS = 2e-4  # the share of cohorts without a training row in which some are found
_ENOUGH_BITS = 64  # of information in the columns that make a row's key
_MOST_COLUMNS = 200
_RANKING_ROWS = 2000  # that show which columns tell rows apart
_DECOYS = 4000
_DROPPED_BITS = 10  # of a float32's 23, which leaves about four digits
_FEWEST_BITS = 8


@dataclass(frozen=True, eq=False)
class Sketch:
    columns: tuple[int, ...]  # the features that make a row's key
    bits: NDArray[np.bool_]
    chance: float  # that another patient's row equals a training row


class _Rows(NamedTuple):
    """Those that have a value in some column of the key."""

    places: Indices  # among all rows
    cells: Keys  # (row, column) hashed. A row's key is their sum, so one cell is quickly exchanged
    keys: Keys


def sketch_of(values: Floats, groups: Groups) -> Sketch:
    """Of a training table's (row, feature) values. The outcome is no part of it, so it cannot be tried out."""
    columns, information = _telling_columns(values)
    rows = _hashed(values, columns)
    distinct = np.unique(rows.keys)
    bytes_needed = math.ceil(max(len(distinct) / math.log(2), _FEWEST_BITS) / 8)
    bits = np.zeros(8 * bytes_needed, dtype=bool)
    bits[_bit_of(distinct, len(bits))] = True
    chance = _chance_of_a_twin(rows, groups, information)
    return Sketch(columns, bits, float(f"{chance:.2g}"))


def overlap_refusal(sketch: Sketch, values: Floats) -> Note | None:
    """Equal rows count once, since the sketch gives them one answer."""
    keys = np.unique(_hashed(values, sketch.columns).keys)
    found = int(sketch.bits[_bit_of(keys, len(sketch.bits))].sum())
    false_share = float(sketch.bits.mean())
    by_chance = false_share + (1 - false_share) * for_any_case_mix(sketch.chance)
    if not _is_beyond_chance(found, len(keys), by_chance):
        return None
    expected = false_share + (1 - false_share) * sketch.chance
    share = (found / len(keys) - expected) / (1 - expected)
    return Note(
        "training-rows",
        f"About {share:.0%} of its rows trained the model, which flatters every estimate.",
        Severity.REFUSAL,
        remedies=[
            Remedy("To judge the model on those rows all the same", {"apparent": True}),
            Remedy("For an honest estimate, give only the patients whom the model has not seen."),
        ],
    )


def training_rows_among(training: Floats, groups: Groups, values: Floats) -> NDArray[np.bool_]:
    """Where the training table is at hand: the rows that are in it, unless chance explains them."""
    columns, information = _telling_columns(training)
    trained = _hashed(training, columns)
    rows = _hashed(values, columns)
    distinct = np.unique(rows.keys)
    found = int(np.isin(distinct, trained.keys).sum())
    are_trained = np.zeros(len(values), dtype=bool)
    if found == 0:
        return are_trained
    chance = for_any_case_mix(_chance_of_a_twin(trained, groups, information))
    if _is_beyond_chance(found, len(distinct), chance):
        are_trained[rows.places] = np.isin(rows.keys, trained.keys)
    return are_trained


def _is_beyond_chance(found: int, tried: int, probability: float) -> bool:
    """The one-sided binomial test."""
    return found > 0 and bdtrc(found - 1, tried, probability) < _FALSE_ALARMS


def _chance_of_a_twin(rows: _Rows, groups: Groups, information: float) -> float:
    """That a new patient's row equals one of these: as often as one of these equals another patient's (Good, 1953).

    Equal rows may have been dropped or grouped beforehand, so the rows' near neighbours are asked too.
    """
    count = len(rows.keys)
    if count == 0:
        return 1.0
    patients = rows.places if groups is None else groups[rows.places]
    holders = pd.Series(patients).groupby(rows.keys).transform("nunique").to_numpy()
    twins = float((holders > 1).mean())
    # Having seen no twin bounds the chance by about 1 / n. Rows of many measurements bound it far lower, even if half
    # of their information is lost to correlation.
    unseen = min(1 / count, count * 2 ** (-information / 2))
    return min(1.0, max(twins, _share_of_decoys_found(rows)) + unseen)


def _share_of_decoys_found(rows: _Rows) -> float:
    """A decoy is a row with one of its cells taken from another row."""
    random = np.random.default_rng(0)
    takers, givers = random.integers(len(rows.keys), size=(2, _DECOYS))
    columns = random.integers(rows.cells.shape[1], size=_DECOYS)
    decoys = rows.keys[takers] - rows.cells[takers, columns] + rows.cells[givers, columns]
    is_new = (decoys != rows.keys[takers]) & (decoys != rows.keys[givers])
    if not is_new.any():  # a single column
        return 0.0
    return float(np.isin(decoys[is_new], rows.keys).mean())


def _telling_columns(values: Floats) -> tuple[tuple[int, ...], float]:
    """The few that best tell rows apart, so that a corrected cell elsewhere hides no row, and their bits in all."""
    sample = values[:: math.ceil(len(values) / _RANKING_ROWS)]
    entropies = np.array([_collision_entropy(column) for column in _rounded(sample).T])
    best = np.argsort(-entropies, kind="stable")[:_MOST_COLUMNS]
    needed = int(np.searchsorted(entropies[best].cumsum(), _ENOUGH_BITS)) + 1
    columns = np.sort(best[:needed])
    return tuple(columns.tolist()), float(entropies[columns].sum())


def _collision_entropy(column: NDArray[np.uint32]) -> float:
    """In bits: minus the logarithm of the probability that two rows agree."""
    shares = np.unique(column, return_counts=True)[1] / len(column)
    return -math.log2(shares @ shares)


def _hashed(values: Floats, columns: tuple[int, ...]) -> _Rows:
    chosen = values[:, list(columns)]
    places = np.flatnonzero(~np.isnan(chosen).all(axis=1))
    positions = np.arange(1, len(columns) + 1, dtype=np.uint64)
    cells = _mixed(_rounded(chosen[places]).astype(np.uint64) + (positions << np.uint64(32)))
    return _Rows(places, cells, cells.sum(axis=1, dtype=np.uint64))


def _rounded(values: Floats) -> NDArray[np.uint32]:
    """The leading bits, which survive any file's format. Missing values share theirs, and so do -0 and 0."""
    singles = np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32)
    half = np.uint32(1 << (_DROPPED_BITS - 1))
    return (singles.view(np.uint32) + half) >> np.uint32(_DROPPED_BITS)


def _bit_of(keys: Keys, bit_count: int) -> Indices:
    return (_mixed(keys) % np.uint64(bit_count)).astype(np.intp)


def _mixed(numbers: Keys) -> Keys:
    """SplitMix64's finaliser (Steele et al., 2014). Saved models depend on it, so it must never change."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))
