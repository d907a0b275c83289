"""The inputs of an equation: one for each numeric feature, and an indicator for each level of a category."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.data.dataset import is_public
from biomedpy.data.table import MISSING, Table
from biomedpy.ensemble.equations.missing_levels import commonest_levels, filled_levels
from biomedpy.model.explanation import MISSING_LEVEL
from biomedpy.prepare.preparation import Preparation, fit_preparation
from biomedpy.recipe import Prepare

_MOST_LISTED = 8


class InputName(NamedTuple):
    feature: str
    level: str | None = None  # None for a number


class Inputs:
    """Numbers are scaled to about 0 to 1. An input goes by its place."""

    def __init__(self, table: Table, missing_as_level: bool = True) -> None:
        self.table = table
        self.preparation = fit_preparation(
            table.features, table.values, table.labels, Prepare(scale="minmax"), table.groups, is_public(table)
        )
        self.filled_levels = filled_levels(table)  # by column: what a new case's missing category counts as
        if not missing_as_level:
            self.filled_levels |= commonest_levels(table)
            known_levels = [[column, level] for column, level in self.preparation.levels if level != MISSING]
            self.preparation = replace(self.preparation, levels=known_levels)
        self.center, self.spread = scaling_of(self.preparation)
        self.names = _names(table, self.preparation)
        self.categories = _places_by_category(self.preparation)

    def __len__(self) -> int:
        return self.preparation.inputs

    @property
    def fills(self) -> dict[str, float]:
        """What stands in for each numeric feature's missing values."""
        names = [self.table.features[column].name for column in self.preparation.numeric]
        return dict(zip(names, self.preparation.fill, strict=True))

    def listed(self, places: Iterable[int], with_levels: bool = False) -> str:
        """For a message: the inputs' features, each once."""
        quoted = []
        for place in places:
            feature, level = self.names[place]
            quoted.append(f'"{feature}" = "{level}"' if with_levels and level else f'"{feature}"')
        distinct = list(dict.fromkeys(quoted))
        text = ", ".join(distinct[:_MOST_LISTED])
        if len(distinct) > _MOST_LISTED:
            text += f" and {len(distinct) - _MOST_LISTED:,} more"
        return text


def scaling_of(preparation: Preparation) -> tuple[Floats, Floats]:
    """Each input's centre and spread. Indicators are not scaled."""
    indicators = len(preparation.levels)
    center = np.append(preparation.center, np.zeros(indicators))
    spread = np.append(preparation.spread, np.ones(indicators))
    return center, spread


def _names(table: Table, preparation: Preparation) -> list[InputName]:
    names = [InputName(table.features[column].name) for column in preparation.numeric]
    for column, level in preparation.levels:
        feature = table.features[column]
        assert feature.levels is not None
        names.append(InputName(feature.name, MISSING_LEVEL if level == MISSING else feature.levels[level]))
    return names


def _places_by_category(preparation: Preparation) -> list[list[int]]:
    """Each category's indicators. That of a missing value comes last, as it would be a poor reference level."""
    places: dict[int, list[int]] = {}
    indicators = list(enumerate(preparation.levels, start=len(preparation.numeric)))
    for place, (column, level) in indicators:
        of_category = places.setdefault(column, [])
        if level != MISSING:
            of_category.append(place)
    for place, (column, level) in indicators:
        if level == MISSING:
            places[column].append(place)
    return list(places.values())
