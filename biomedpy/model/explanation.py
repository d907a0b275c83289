"""What `explain` tells of a model. It is found while the table is at hand, and kept in the model's file."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from biomedpy._utils.text import counted
from biomedpy.model.member import Member
from biomedpy.predictors.base import require

MISSING_LEVEL = "(missing)"  # a gap in a category is a category of its own
NOUNS = {"network": "network", "linear": "linear model", "trees": "tree model"}  # by a predictor's kind

Interval = tuple[float, float]


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, populate_by_name=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, mode="json")


class Term(_Stored):
    """An odds ratio beyond the largest float is None, as is all that a penalty would make wrong."""

    feature: str
    level: str | None  # None for a number
    coefficient: float
    odds_ratio: float | None
    coefficient_ci95: Interval | None = None
    odds_ratio_ci95: Interval | None = None
    p_value: float | None = None
    of_class: str | None = Field(default=None, alias="class")  # with several classes


class Equation(_Stored):
    """In the table's own units. With several classes, each has its log-odds against the first."""

    kind: Literal["linear"] = "linear"
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    intercept: float | dict[str, float]
    intercept_ci95: Interval | dict[str, Interval] | None
    terms: list[Term]
    references: dict[str, str]  # each category's level that adds nothing
    fills: dict[str, float]  # what stands in for a number's gap
    unused: list[str]  # the features that a penalty dropped
    penalty: float | None
    errors: Literal["wald", "cluster-robust"] | None
    notes: list[str] = []  # why to distrust it

    @model_validator(mode="after")
    def _has_each_intercept(self) -> Self:
        require(
            tuple(self.intercept) == self.classes[1:] if isinstance(self.intercept, dict) else len(self.classes) == 2
        )
        return self

    def frame(self, features: Sequence[str]) -> pd.DataFrame:
        intercepts = self.intercept if isinstance(self.intercept, dict) else {self.classes[1]: self.intercept}
        rows = [[name, "(intercept)", None, value, *[None] * 4] for name, value in intercepts.items()]
        for term in self.terms:
            ratios = term.odds_ratio, *(term.odds_ratio_ci95 or (None, None)), term.p_value
            rows.append([term.of_class, term.feature, term.level, term.coefficient, *ratios])
        figures = ["coefficient", "odds_ratio", "ci_low", "ci_high", "p_value"]
        frame = pd.DataFrame(rows, columns=["class", "feature", "level", *figures]).astype(
            dict.fromkeys(figures, float)
        )
        return frame.drop(columns=["class"] * (len(self.classes) == 2) + figures[2:] * (self.errors is None))


class MemberGroup(_Stored):
    """The members of one configuration, which differ in the rows that trained them."""

    kind: str
    engine: str | None = None
    settings: dict[str, str | int | float | bool | None] = {}
    count: int
    weight: float  # of them all. A model's add up to 1


class PartialDependence(_Stored):
    """The mean probability if everybody had each of these values of a feature."""

    values: list[float] | list[str]
    probabilities: dict[str, list[float]]  # by class; of two, the positive one alone

    @model_validator(mode="after")
    def _has_each_probability(self) -> Self:
        require({len(each) for each in self.probabilities.values()} == {len(self.values)})
        return self


class EnsembleExplanation(_Stored):
    kind: Literal["ensemble"] = "ensemble"
    members: list[MemberGroup]
    importances: dict[str, float] | None = None
    partial_dependence: dict[str, PartialDependence] | None = None

    @classmethod
    def of(cls, members: Sequence[Member]) -> "EnsembleExplanation":
        """What a model without a stored explanation can still tell."""
        weights: dict[str, list[float]] = {}
        for member in members:
            weights.setdefault(member.predictor.kind, []).append(member.weight)
        total = sum(member.weight for member in members)
        return cls(
            members=[MemberGroup(kind=kind, count=len(of), weight=sum(of) / total) for kind, of in weights.items()]
        )

    def frame(self, features: Sequence[str]) -> pd.DataFrame:
        lost = [(self.importances or {}).get(name) for name in features]
        frame = pd.DataFrame({"feature": features, "importance": pd.array(lost, float)})
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


Explanation = Equation | EnsembleExplanation


def composition(members: Sequence[Member]) -> str:
    """Such as "20 networks and 5 tree models"."""
    counts = Counter(member.predictor.kind for member in members)
    *others, last = (counted(counts[kind], noun) for kind, noun in NOUNS.items() if kind in counts)
    return f"{', '.join(others)} and {last}" if others else last
