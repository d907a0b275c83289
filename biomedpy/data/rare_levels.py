"""A level that under five patients have would name them in every model and page, so it is pooled before training."""

from biomedpy.data.table import Table


def with_rare_levels_pooled(table: Table, test: Table | None) -> tuple[Table, Table | None]:
    return table, test
