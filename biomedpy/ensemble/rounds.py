"""Which held-out rows choose an ensemble, and which then judge it. No row does both in one round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biomedpy.ensemble.selection import Choice, Scored, choose
from biomedpy.evaluation.assessment import Assessment, assess
from biomedpy.outcomes.predictions import Predictions

_PARTS = 4  # of test rows that must serve both purposes


class SplitScores(NamedTuple):
    repeat: int
    validation: Scored | None
    test: Scored


class Round(NamedTuple):
    split: int
    evidence: list[Scored]
    judged: Scored


@dataclass(frozen=True, eq=False)
class AssessedSelection:
    choice: Choice  # from all the evidence
    assessment: Assessment  # of the way of choosing
    method: str  # in words, with {} for what was chosen
    rounds: list[tuple[Round, Choice]]


def select_and_assess(
    splits: Sequence[SplitScores], folded: bool, candidates: np.ndarray, linear: np.ndarray, sensitivity: float | None,
    chooser: Callable[..., Choice] = choose, sites: Sequence[str] | None = None,
) -> AssessedSelection:  # fmt: skip
    """`entrants` and `linear` compete for the ensemble, and for its baseline. Each split held out one of `sites`."""
    tests, validations = [split.test for split in splits], [split.validation for split in splits if split.validation]
    if folded:
        evidence = tests
        rounds = [
            Round(
                at, [other.test for other in splits if other.repeat == split.repeat and other is not split], split.test
            )
            for at, split in enumerate(splits)
        ]
        method = "Each fold was judged by {} that the other folds chose.".replace("fold", "site" if sites else "fold")
    elif validations:
        evidence, rounds = validations, [Round(at, [validations[at]], test) for at, test in enumerate(tests)]
        method = "Validation rows chose {}, and test rows judged them."
    else:
        evidence = tests
        rounds = [
            Round(at, [test.take(parts != part)], test.take(parts == part))
            for at, test in enumerate(tests)
            for parts in [_parts(test)]
            for part in np.unique(parts)
        ]
        method = (
            "The run holds no out-of-fold or validation scores, so its test rows chose the final ensemble. For the "
            "estimate, each part of them was judged by a choice that only the other parts made. "
            "On a table, split.folds gives a better model and a better estimate."
        )
    choices = [chooser(each.evidence, candidates, sensitivity) for each in rounds]
    predictions = [
        Predictions(
            judged.rows, judged.outcome, judged.groups, choice.probabilities(judged), threshold=choice.threshold
        )
        for (_, _, judged), choice in zip(rounds, choices, strict=True)
    ]
    baseline = [choose(each.evidence, linear).probabilities(each.judged) for each in rounds] if len(linear) else []
    crossed = any(not np.array_equal(test.rows, tests[0].rows) for test in tests)
    final = chooser(evidence, candidates, sensitivity)
    return AssessedSelection(
        final, assess(predictions, crossed, baseline, sites), method, list(zip(rounds, choices, strict=True))
    )


def fewest_units(scored: Scored) -> int:
    """How many patients the rarest class has."""
    return min(len(np.unique(scored.cases.units[scored.labels == label])) for label in np.unique(scored.labels))


def _parts(test: Scored) -> np.ndarray:
    """Deals patients into parts, class by class. One with several labels goes with the rarest."""
    units = np.unique(test.cases.units, return_inverse=True)[1]
    rarity = np.argsort(np.argsort(-np.bincount(test.labels), kind="stable"))
    strata = np.zeros(units.max() + 1, np.intp)
    np.maximum.at(strata, units, rarity[test.labels])
    places = np.argsort(np.lexsort((np.random.default_rng(0).random(len(strata)), strata)))
    return places[units] % np.clip(fewest_units(test) // 5, 2, _PARTS)
