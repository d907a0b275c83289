"""What `explain` tells of a model. It is found while the table is at hand, and kept in the model's file."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.quoting import condensed
from biomedpy.model.member import Member
from biomedpy.predictors.base import require

MISSING_LEVEL = "(missing)"  # where a category's missing values are a level of their own
NOUNS = {"network": "network", "linear": "linear model", "trees": "tree model"}  # by a predictor's kind

Interval = tuple[float, float]


def _as_note(note: Any) -> Note:
    """A model's file keeps a note's sentence, but not its code."""
    require(isinstance(note, str))
    return note if isinstance(note, Note) else Note("stored-with-model", note)


_StoredNote = Annotated[Note, PlainValidator(_as_note), PlainSerializer(str, return_type=str)]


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


class Clustering(_Stored):
    """Of cluster-robust errors. CR1 is the plain sandwich, and CR3 the jackknife with Student's t."""

    by: Literal["site", "group"]
    count: int
    correction: Literal["CR1", "CR3"]


class MissingValues(_Stored):
    """What the training table lacked, and what was done about it."""

    method: Literal["impute", "drop"]
    imputations: int | None
    rows: int  # before any was dropped
    incomplete_rows: int
    columns: dict[str, int]  # how many values each lacked, if any


class Equation(_Stored):
    """In the table's own units. With several classes, each has its log-odds against the first."""

    kind: Literal["linear"] = "linear"
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    intercept: float | dict[str, float]  # with several classes, by class
    intercept_ci95: Interval | dict[str, Interval] | None
    terms: list[Term]
    references: dict[str, str]  # each category's level that adds nothing
    fills: dict[str, float]  # what stands in for a number's missing value
    unused: list[str]  # the features that a penalty dropped
    penalty: float | None
    errors: Literal["wald", "cluster-robust"] | None  # the kind of standard errors behind the intervals
    clustering: Clustering | None = None
    missing: MissingValues | None = None  # of an equation without a penalty
    notes: list[_StoredNote] = []  # why to distrust it
    blanks: dict[str, str] = {}  # the level that a category's empty cell counts as
    undetected: dict[str, float] = {}  # what a result such as "Not detected" counts as
    actions: list[_StoredNote] = []  # what was done to the training table

    @model_validator(mode="after")
    def _has_each_intercept(self) -> Self:
        require(tuple(self.intercepts) == self.classes[1:])
        return self

    @property
    def intercepts(self) -> dict[str, float]:
        """Of each class but the first."""
        if isinstance(self.intercept, dict):
            return self.intercept
        return {self.classes[1]: self.intercept}

    def terms_of(self, name: str) -> list[Term]:
        """Those of one class's log-odds."""
        return [term for term in self.terms if term.of_class in (None, name)]

    def frame(self, features: Sequence[str]) -> pd.DataFrame:
        rows: list[list[Any]] = []
        for name, intercept in self.intercepts.items():
            rows.append([name, "(intercept)", None, intercept, None, None, None, None])
        for term in self.terms:
            low, high = term.odds_ratio_ci95 or (None, None)
            estimates = [term.coefficient, term.odds_ratio, low, high, term.p_value]
            rows.append([term.of_class, term.feature, term.level, *estimates])
        numeric = ["coefficient", "odds_ratio", "ci_low", "ci_high", "p_value"]
        frame = pd.DataFrame(rows, columns=["class", "feature", "level", *numeric])
        frame = frame.astype(dict.fromkeys(numeric, float))
        if len(self.classes) == 2:
            frame = frame.drop(columns="class")
        if self.penalty is not None:
            frame = frame.drop(columns=["ci_low", "ci_high", "p_value"])
        return frame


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
        require({len(of_class) for of_class in self.probabilities.values()} == {len(self.values)})
        return self


class EnsembleExplanation(_Stored):
    kind: Literal["ensemble"] = "ensemble"
    members: list[MemberGroup]
    importances: dict[str, float] | None = None  # the held-out AUC that is lost when a feature is shuffled
    partial_dependence: dict[str, PartialDependence] | None = None
    actions: list[_StoredNote] = []  # what was done to the training table

    @classmethod
    def of(cls, members: Sequence[Member]) -> "EnsembleExplanation":
        """What a model without a stored explanation can still tell."""
        total_weight = sum(member.weight for member in members)
        groups = []
        for kind, of_kind in _by_kind(members).items():
            weight = sum(member.weight for member in of_kind) / total_weight
            groups.append(MemberGroup(kind=kind, count=len(of_kind), weight=weight))
        return cls(members=groups)

    def frame(self, features: Sequence[str]) -> pd.DataFrame:
        known = self.importances or {}
        importances = pd.array([known.get(name) for name in features], float)
        frame = pd.DataFrame({"feature": features, "importance": importances})
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


Explanation = Equation | EnsembleExplanation


def with_actions(explanation: Explanation, table_notes: Sequence[Note]) -> Explanation:
    actions = [note for note in table_notes if note.severity == Severity.ACTION]
    return explanation.model_copy(update={"actions": condensed(actions)})


def composition(members: Sequence[Member]) -> str:
    """Such as "20 networks and 5 tree models"."""
    by_kind = _by_kind(members)
    *others, last = [counted(len(by_kind[kind]), noun) for kind, noun in NOUNS.items() if kind in by_kind]
    return f"{', '.join(others)} and {last}" if others else last


def _by_kind(members: Sequence[Member]) -> dict[str, list[Member]]:
    by_kind: dict[str, list[Member]] = {}
    for member in members:
        by_kind.setdefault(member.predictor.kind, []).append(member)
    return by_kind
