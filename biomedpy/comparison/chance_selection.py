"""How steadily features would be selected if none of them were related to the outcome.

On noise, a feature's association with the outcome is about normal in each split's training rows, and two splits'
correlate by the share of rows that they have in common. So noise can be drawn without the table, and each split
selects as many of its strongest features as its trial did.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from biomedpy._utils.arrays import Floats, Indices

MOST_SPLITS = 100  # further ones hardly move a share

_FEWEST_DRAWS = 20
_MOST_DRAWS = 400
_NUMBERS_DRAWN = 5_000_000  # in all, where that allows the fewest draws
_ROUNDING = 1e-9  # of a share


class ByChance(NamedTuple):
    """For each of some shares of the splits."""

    probability: Floats  # that some feature of noise is selected at least so often
    features: Floats  # how many are, on average


def shared_rows(held_out: Sequence[Indices], train_rows: Indices, table_rows: int) -> Floats:
    """(split, split) the correlation of two sums over training rows, which are drawn from those not held out."""
    split_of_row = np.repeat(np.arange(len(held_out)), [len(rows) for rows in held_out])
    is_held_out = csr_array((np.ones(len(split_of_row)), (split_of_row, np.concatenate(held_out))))
    held_out_by_both = (is_held_out @ is_held_out.T).toarray()
    held_out_rows = held_out_by_both.diagonal()
    left_by_both = table_rows - held_out_rows[:, None] - held_out_rows + held_out_by_both

    share_drawn = train_rows / np.maximum(table_rows - held_out_rows, train_rows)
    in_common = left_by_both * np.outer(share_drawn, share_drawn)
    correlation = in_common / np.sqrt(np.outer(train_rows, train_rows))
    np.fill_diagonal(correlation, 1)
    return correlation


def by_chance(shares: Floats, selected: Indices, correlation: Floats, classes: int) -> ByChance:
    """`shares` is (feature,) for all that were offered, and `selected` (split,) how many of them each split took."""
    features, splits = len(shares), len(selected)
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    root = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))) @ eigenvectors.T
    degrees = max(classes - 1, 1)
    draws = int(np.clip(_NUMBERS_DRAWN // (degrees * features * splits), _FEWEST_DRAWS, _MOST_DRAWS))

    random = np.random.default_rng(0)
    as_often = np.zeros((draws, features))  # how many features of noise match each share
    for draw in range(draws):
        associations = root @ random.normal(size=(degrees, splits, features))
        chi_squared = (associations**2).sum(axis=0)  # (split, feature)
        rising = np.column_stack([np.sort(chi_squared, axis=1), np.full(splits, np.inf)])
        weakest_selected = rising[np.arange(splits), features - selected]
        noise_shares = np.sort((chi_squared >= weakest_selected[:, None]).mean(axis=0))
        as_often[draw] = features - np.searchsorted(noise_shares, shares - _ROUNDING)
    return ByChance((as_often > 0).mean(axis=0), as_often.mean(axis=0))
