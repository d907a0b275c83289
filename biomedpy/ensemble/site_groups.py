"""Many sites are held out in groups, so that judging by them costs no more than a few folds."""

from dataclasses import replace

import numpy as np

from biomedpy.data.table import Table
from biomedpy.resampling.designs import BySite

_MOST_SINGLE_SITES = 20
_GROUPS = 10


def with_sites_grouped(table: Table) -> Table:
    """The same rows, with each group as one site. A site that lacks a class stays apart, as it is never held out."""
    if table.sites is None:
        return table
    testable = np.array(BySite().fold_numbers(table), np.intp) - 1
    if len(testable) <= _MOST_SINGLE_SITES:
        return table

    # The largest first, each into the group with fewest rows.
    rows_of_site = np.bincount(table.sites)
    rows_of_group = np.zeros(_GROUPS, np.intp)
    codes = np.empty(len(table.site_names), np.int32)
    for site in testable[np.argsort(-rows_of_site[testable], kind="stable")]:
        codes[site] = rows_of_group.argmin()
        rows_of_group[codes[site]] += rows_of_site[site]

    untestable = np.setdiff1d(np.arange(len(codes)), testable)
    codes[untestable] = _GROUPS + np.arange(len(untestable))
    names = [f"group {number + 1} of the sites" for number in range(_GROUPS)]
    names += [table.site_names[site] for site in untestable]
    return replace(table, sites=codes[table.sites], site_names=tuple(names))
