"""What a model file of today's format holds, and the way between that and a Classifier.

docs/reference/model-files.md describes it for readers. To change it, see migrations.py.
"""

from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt

from biomedpy._utils.arrays import Floats
from biomedpy._utils.notes import Note
from biomedpy.data.cells.reading import Reading
from biomedpy.data.checks.cohort.seen import Profile
from biomedpy.data.checks.overlap import Sketch
from biomedpy.data.checks.time_units import TrainingFollowUp
from biomedpy.data.table import MISSING, Feature
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import Equation, Explanation
from biomedpy.model.member import Member, by_preparation
from biomedpy.outcomes.periods import Periods
from biomedpy.predictors import KINDS
from biomedpy.predictors.base import Numbers, as_bytes, require
from biomedpy.prepare.preparation import Preparation
from biomedpy.prepare.terms import Factor, Term
from biomedpy.version import __version__

FORMAT = 3
PREPARATIONS = "preparations.f8"
PREDICTORS = "predictors.bin"
SKETCH = "sketch-{}.bits"  # numbered from 1

_Link = list[tuple[FiniteFloat, FiniteFloat]]  # each column's slope and intercept
_Share = Annotated[float, Field(ge=0, le=1)]
_Size = Annotated[float, Field(ge=-324, le=31)]  # log10 of a number that a table may hold


class Contents(NamedTuple):
    description: dict[str, Any]  # JSON
    arrays: dict[str, bytes]  # by their entries' names


class _Feature(BaseModel):
    name: str
    levels: tuple[str, ...] | None
    rare_level: NonNegativeInt | None
    blank_level: NonNegativeInt | None
    undetected: FiniteFloat | None


class _Factor(BaseModel):
    column: NonNegativeInt
    fill: FiniteFloat
    level: int | None
    log: bool
    knots: list[FiniteFloat]
    piece: NonNegativeInt
    center: FiniteFloat


class _Term(BaseModel):
    factors: Annotated[list[_Factor], Field(min_length=1, max_length=2)]
    center: FiniteFloat
    spread: Annotated[FiniteFloat, Field(gt=0)]


class _Preparation(BaseModel):
    """Its numbers follow the previous one's, in the order of `_numbers_of`."""

    scale: Literal["standard", "clipped", "minmax", "rank", "none"]
    numeric: list[NonNegativeInt]
    knots: list[PositiveInt]  # how many each numeric feature has
    levels: list[tuple[NonNegativeInt, int]]
    gaps: list[NonNegativeInt]  # the numeric features whose missing values are marked
    terms: list[_Term] = []


class _Periods(BaseModel):
    ends: tuple[FiniteFloat, ...]
    classes: int
    times: tuple[FiniteFloat, ...]
    incidence: tuple[_Share, ...]
    survival: tuple[_Share, ...]


class _FollowUp(BaseModel):
    label: str
    time: str
    span: Annotated[FiniteFloat, Field(ge=0)]
    risk: _Share
    competing: _Share = 0.0


class _Member(BaseModel, extra="allow"):
    """Its other fields describe its predictor."""

    kind: str
    preparation: NonNegativeInt
    periods: NonNegativeInt | None = None
    link: _Link  # period after period, if it has any
    weight: Annotated[float, Field(gt=0, le=1e6)]


class _Profile(BaseModel):
    patients: Annotated[int, Field(ge=0, le=2**31)]
    missing: _Share
    codes: tuple[FiniteFloat, ...]
    shares: tuple[Annotated[float, Field(gt=0, le=1)], ...]
    rare: _Share
    sizes: tuple[_Size, _Size, _Size] | None
    least_sign: Literal[-1, 0, 1] | None


class _Note(BaseModel):
    """What `explanation` lacks of one of an equation's notes, whose text it has."""

    code: str
    severity: str
    column: str | None


class _Sketch(BaseModel):
    """Its bits have an entry of their own."""

    columns: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    chance: _Share


class _Description(BaseModel):
    features: Annotated[list[_Feature], Field(min_length=1)]
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    competing: str | None = None
    follow_up: _FollowUp | None = None
    threshold: _Share | None
    sensitivity: _Share | None
    link: _Link
    reading: Reading
    explanation: Explanation | None
    equation_notes: list[_Note] | None
    ranges: dict[NonNegativeInt, tuple[FiniteFloat, FiniteFloat]] | None
    profiles: dict[NonNegativeInt, _Profile] | None
    sketches: list[_Sketch]
    safe: bool
    preparations: list[_Preparation]
    periods: list[_Periods] = []
    members: Annotated[list[_Member], Field(min_length=1)]


def contents_of(classifier: Classifier) -> Contents:
    preparations, preparation_numbers = [], []
    members, predictor_arrays = [], []
    periods = list(dict.fromkeys(member.periods for member in classifier.members if member.periods))
    for place, group in enumerate(by_preparation(classifier.members)):
        preparation = group[0].preparation
        preparations.append(_shape_of(preparation))
        preparation_numbers += _numbers_of(preparation)
        for member in group:
            predictor_fields, arrays = member.predictor.state()
            member_fields = {
                "kind": member.predictor.kind,
                "preparation": place,
                "periods": periods.index(member.periods) if member.periods else None,
                "link": member.link.reshape(-1, 2).tolist(),
                "weight": member.weight,
            }
            members.append(member_fields | predictor_fields)
            predictor_arrays += arrays
    profiles = classifier.profiles
    description = {
        "format": FORMAT,
        "written_by": f"biomedpy {__version__}",
        "features": [vars(feature) for feature in classifier.features],
        "link": classifier.link.tolist(),
        "classes": classifier.classes,
        "competing": classifier.competing,
        "follow_up": None if classifier.follow_up is None else vars(classifier.follow_up),
        "threshold": classifier.threshold,
        "sensitivity": classifier.sensitivity,
        "reading": classifier.reading.to_json(),
        "explanation": classifier.explanation.as_json() if classifier.explanation else None,
        "equation_notes": _note_fields(classifier.explanation),
        "ranges": classifier.ranges,
        "profiles": None if profiles is None else {place: vars(profile) for place, profile in profiles.items()},
        "sketches": [{"columns": sketch.columns, "chance": sketch.chance} for sketch in classifier.sketches],
        "safe": classifier.is_safe,
        "preparations": preparations,
        "periods": [each.to_json() for each in periods],
        "members": members,
    }
    numbers = np.concatenate(preparation_numbers).astype(np.float64)
    entries = {PREPARATIONS: as_bytes([numbers]), PREDICTORS: as_bytes(predictor_arrays)}
    for number, sketch in enumerate(classifier.sketches, 1):
        entries[SKETCH.format(number)] = np.packbits(sketch.bits).tobytes()
    return Contents(description, entries)


def _note_fields(explanation: Explanation | None) -> list[dict[str, Any]] | None:
    if not isinstance(explanation, Equation):
        return None
    return [_Note(**note.to_json()).model_dump() for note in explanation.notes]


def _shape_of(preparation: Preparation) -> dict[str, Any]:
    return {
        "scale": preparation.scale,
        "numeric": preparation.numeric,
        "knots": [len(knots) for knots in preparation.knots],
        "levels": preparation.levels,
        "gaps": preparation.gaps,
        "terms": [
            term._asdict() | {"factors": [factor._asdict() for factor in term.factors]} for term in preparation.terms
        ],
    }


def _numbers_of(preparation: Preparation) -> list[list[float]]:
    return [preparation.fill, preparation.center, preparation.spread, *preparation.knots, *preparation.ranks]


def classifier_from(contents: Contents) -> Classifier:
    """Checks every size and index. Contents that do not fit together raise ValueError or LookupError."""
    stored = _Description.model_validate(contents.description)
    features = tuple(Feature(**vars(feature)) for feature in stored.features)
    for feature in features:
        for level in (feature.rare_level, feature.blank_level):
            require(level is None or level < len(feature.levels or ()))
    classes = len(stored.classes)
    require((stored.threshold is not None) == (classes == 2))
    for column, (low, high) in (stored.ranges or {}).items():
        require(features[column].levels is None)
        require(low <= high)

    preparation_numbers = Numbers(contents.arrays[PREPARATIONS])
    preparations = [_preparation(each, features, preparation_numbers) for each in stored.preparations]
    require(len(preparation_numbers.left) == 0)

    predictor_numbers = Numbers(contents.arrays[PREDICTORS])
    periods = [Periods(**vars(each)) for each in stored.periods]
    require(len({each.horizon for each in periods}) <= 1)
    require(classes == 2 if periods else stored.competing is None)
    members = []
    for each in stored.members:
        require((each.periods is None) == (not periods))
        own_periods = None if each.periods is None else periods[each.periods]
        members.append(_member(each, preparations[each.preparation], own_periods, classes, predictor_numbers))
    require(len(predictor_numbers.left) == 0)

    sketches = [
        _sketch(each, features, contents.arrays[SKETCH.format(number)])
        for number, each in enumerate(stored.sketches, 1)
    ]
    return Classifier(
        features=features,
        classes=stored.classes,
        members=members,
        link=_link(stored.link, classes),
        threshold=stored.threshold,
        sensitivity=stored.sensitivity,
        reading=stored.reading,
        explanation=_with_note_codes(stored.explanation, stored.equation_notes),
        ranges=stored.ranges,
        profiles=None if stored.profiles is None else _profiles(stored.profiles, features),
        sketches=tuple(sketches),
        is_safe=stored.safe,
        competing=stored.competing,
        follow_up=None if stored.follow_up is None else TrainingFollowUp(**vars(stored.follow_up)),
    )


def _with_note_codes(explanation: Explanation | None, stored: list[_Note] | None) -> Explanation | None:
    if stored is None or not isinstance(explanation, Equation):
        return explanation
    pairs = zip(explanation.notes, stored, strict=True)
    notes = [Note.from_json(vars(fields) | {"text": str(text)}) for text, fields in pairs]
    return explanation.model_copy(update={"notes": notes})


def _profiles(stored: dict[int, _Profile], features: tuple[Feature, ...]) -> dict[int, Profile]:
    for place, profile in stored.items():
        levels = features[place].levels
        require(len(profile.codes) == len(profile.shares))
        require(levels is None or set(profile.codes) <= set(range(len(levels))))
    return {place: Profile(**vars(profile)) for place, profile in stored.items()}


def _sketch(stored: _Sketch, features: tuple[Feature, ...], packed: bytes) -> Sketch:
    require(max(stored.columns) < len(features))
    require(len(packed) > 0)
    bits = np.unpackbits(np.frombuffer(packed, np.uint8)).view(bool)
    return Sketch(stored.columns, bits, stored.chance)


def _preparation(stored: _Preparation, features: tuple[Feature, ...], numbers: Numbers) -> Preparation:
    for column in (*stored.numeric, *stored.gaps):
        require(features[column].levels is None)
    for column, level in stored.levels:
        levels = features[column].levels
        require(levels is not None and (level == MISSING or 0 <= level < len(levels)))
    numeric_count = len(stored.numeric)
    require(len(stored.knots) == (numeric_count if stored.scale == "rank" else 0))

    fill = numbers.take(numeric_count)
    center = numbers.take(numeric_count)
    spread = numbers.take(numeric_count)
    knots = [numbers.take(count) for count in stored.knots]
    ranks = [numbers.take(count) for count in stored.knots]
    require((spread > 0).all())
    for of_feature in knots:
        require((np.diff(of_feature) > 0).all())

    return Preparation(
        scale=stored.scale,
        numeric=stored.numeric,
        fill=fill.tolist(),
        center=center.tolist(),
        spread=spread.tolist(),
        knots=[of_feature.tolist() for of_feature in knots],
        ranks=[of_feature.tolist() for of_feature in ranks],
        levels=[[column, level] for column, level in stored.levels],
        gaps=stored.gaps,
        terms=tuple(_term(each, features) for each in stored.terms),
    )


def _term(stored: _Term, features: tuple[Feature, ...]) -> Term:
    for factor in stored.factors:
        levels = features[factor.column].levels
        require((factor.level is None) == (levels is None))
        require(levels is None or {factor.level, factor.fill} <= {MISSING, *range(len(levels))})
        require(not factor.log or factor.fill > 0)
        require(factor.piece <= max(len(factor.knots) - 2, 0))
        require((np.diff(factor.knots) > 0).all())
    return Term(tuple(Factor(**vars(factor)) for factor in stored.factors), stored.center, stored.spread)


def _member(
    stored: _Member, preparation: Preparation, periods: Periods | None, classes: int, numbers: Numbers
) -> Member:
    restore = partial(KINDS[stored.kind].restore, stored.model_extra or {}, numbers)
    if periods is None:
        return Member(preparation, restore(preparation.inputs, classes), _link(stored.link, classes), stored.weight)
    predictor = restore(preparation.inputs + periods.extra_inputs, periods.classes)
    link = np.reshape(stored.link, (periods.count, periods.score_columns, 2))
    return Member(preparation, predictor, link, stored.weight, periods)


def _link(stored: _Link, classes: int) -> Floats:
    score_columns = 1 if classes == 2 else classes
    require(len(stored) == score_columns)
    return np.array(stored)
