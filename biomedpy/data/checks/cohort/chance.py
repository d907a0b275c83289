"""How far a cohort may stray from the training rows by chance, and by having other patients."""

import numpy as np
from scipy.special import betaln

FALSE_REFUSALS = 0.001  # the share of ordinary cohorts that each kind of check may refuse, over all their columns
FEWEST_ROWS = 10  # of a cohort. Fewer cases may simply be odd
SELDOM = 0.01  # a probability that is enough for a second sign, beside one that is beyond chance

_CASE_MIX = 3  # by which other patients may multiply the odds of anything


def for_any_case_mix(share: float) -> float:
    """The highest share that another hospital may have of what training had this share of."""
    return _CASE_MIX * share / (_CASE_MIX * share + 1 - share)


def chance_of_so_many(count: int, rows: int, share: float, patients: int) -> float:
    """That `count` or more of the rows have what this share of the training patients had.

    It is the beta-binomial's upper tail, with a uniform prior, so a small training table proves little.
    """
    a = share * patients + 1
    b = (1 - share) * patients + 1
    counts = np.arange(count, rows + 1)
    log_ways = -np.log(rows + 1) - betaln(rows - counts + 1, counts + 1)
    return float(np.exp(log_ways + betaln(counts + a, rows - counts + b) - betaln(a, b)).sum())


def chance_of_so_few(count: int, rows: int, share: float, patients: int) -> float:
    return chance_of_so_many(rows - count, rows, 1 - share, patients)
