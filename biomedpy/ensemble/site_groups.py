"""How `fit` groups sites to hold them out: where they are many, or where some lack a class."""

from dataclasses import replace

import numpy as np

from biomedpy.data.table import Table
from biomedpy.resampling.designs import BySite

_MOST_SINGLE_SITES = 20
_GROUPS = 10  # of more, so that judging by them costs no more than a few folds


def with_sites_grouped(table: Table) -> Table:
    """The same rows, with each group as one site. Every group has every class. Or else the table itself."""
    if table.sites is None:
        return table
    testable = np.array(BySite().fold_numbers(table), np.intp) - 1
    are_many = len(testable) > _MOST_SINGLE_SITES
    rows_of_site = np.bincount(table.sites, minlength=len(table.site_names))
    lacks_a_class = ~np.isin(np.arange(len(rows_of_site)), testable)
    if len(testable) < 2 or not (are_many or rows_of_site[lacks_a_class].any()):
        return table

    # Each goes into the group with fewest rows: first those that have every class, and the largest first.
    rows_of_group = np.zeros(_GROUPS if are_many else len(testable), np.intp)
    codes = np.empty(len(rows_of_site), np.int32)
    in_order = np.lexsort((-rows_of_site, lacks_a_class))
    for site in in_order:
        codes[site] = rows_of_group.argmin()
        rows_of_group[codes[site]] += rows_of_site[site]

    names = [f"group {number + 1} of the sites" for number in range(len(rows_of_group))]
    for group in np.flatnonzero(np.bincount(codes) == 1):
        names[group] = table.site_names[in_order[group]]
    return replace(table, sites=codes[table.sites], site_names=tuple(names))
