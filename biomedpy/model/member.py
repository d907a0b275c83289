"""One trained model of an ensemble, with the preparation of its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biomedpy._utils.arrays import Floats
from biomedpy.predictors import Predictor
from biomedpy.prepare.preparation import Preparation

_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Member:
    preparation: Preparation  # members that share one share the object
    predictor: Predictor
    link: Floats  # (column, 2): the slope and intercept from its scores to log-odds
    weight: float = 1.0  # in the mean

    def log_odds(self, scores: Floats) -> Floats:
        return scores * self.link[:, 0] + self.link[:, 1]


def by_preparation(members: Sequence[Member]) -> list[list[Member]]:
    shared: dict[int, list[Member]] = {}
    for member in members:
        shared.setdefault(id(member.preparation), []).append(member)
    return list(shared.values())


def mean_log_odds(members: Sequence[Member], values: Floats) -> Floats:
    """From a table's values, a block of rows at a time to bound the memory."""
    total = np.zeros((len(values), len(members[0].link)))
    for group in by_preparation(members):
        step = max(1, _VALUES_AT_ONCE // max(32, group[0].preparation.inputs))
        for start in range(0, len(values), step):
            inputs = group[0].preparation.apply(values[start : start + step])
            for member in group:
                total[start : start + step] += member.weight * member.log_odds(member.predictor.scores(inputs))
    return total / sum(member.weight for member in members)
