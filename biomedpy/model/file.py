"""The model file: a zip archive of a JSON description and flat arrays. docs/reference/models.md describes it."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveInt, ValidationError

from biomedpy.data.cells.reading import Reading
from biomedpy.data.table import MISSING, Feature
from biomedpy.errors import InputError
from biomedpy.model.classifier import Classifier
from biomedpy.model.explanation import Explanation
from biomedpy.model.member import Member, by_preparation
from biomedpy.predictors import KINDS
from biomedpy.predictors.base import Numbers, as_bytes, require
from biomedpy.prepare.preparation import Preparation
from biomedpy.version import __version__

FORMAT = 2
MAX_BYTES = 500_000_000  # unpacked
_MAX_DESCRIPTION_BYTES = 50_000_000
_DESCRIPTION, _PREPARATIONS = "biomedpy-model.json", "preparations.f8"
_PREDICTORS = {1: "weights.f4", 2: "predictors.bin"}  # by format
_COMPRESSIONS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_NAME_OFFSET = 30  # of the first entry's name in a zip archive

_Link = list[tuple[FiniteFloat, FiniteFloat]]


class _Feature(BaseModel):
    name: str
    levels: tuple[str, ...] | None


class _Preparation(BaseModel):
    """Its numbers follow the previous one's: fill, center, spread, each feature's knots, each feature's ranks."""

    scale: Literal["standard", "clipped", "minmax", "rank", "none"]
    numeric: list[NonNegativeInt]
    knots: list[PositiveInt]  # how many
    levels: list[tuple[NonNegativeInt, int]]
    gaps: list[NonNegativeInt] = []


class _Member(BaseModel, extra="allow"):
    """Its other fields describe its predictor."""

    kind: str = "network"
    preparation: NonNegativeInt
    link: _Link
    weight: Annotated[float, Field(gt=0, le=1e6)] = 1.0


class _Description(BaseModel):
    format: Literal[1, 2]
    features: Annotated[list[_Feature], Field(min_length=1)]
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    threshold: Annotated[float, Field(ge=0, le=1)] | None
    link: _Link
    reading: Reading
    explanation: Explanation | None = None
    ranges: dict[NonNegativeInt, tuple[FiniteFloat, FiniteFloat]] | None = None
    preparations: list[_Preparation]
    members: Annotated[list[_Member], Field(min_length=1)]


def is_model(start: bytes) -> bool:
    """From a file's first bytes."""
    return start.startswith(b"PK") and start[_NAME_OFFSET:].startswith(_DESCRIPTION.encode())


def write_model(classifier: Classifier, file: Path | BinaryIO) -> None:
    groups = by_preparation(classifier.members)
    preparations = [group[0].preparation for group in groups]
    description = {
        "format": FORMAT,
        "written_by": f"biomedpy {__version__}",
        "features": [vars(feature) for feature in classifier.features],
        "link": classifier.link.tolist(),
        "classes": classifier.classes,
        "threshold": classifier.threshold,
        "reading": classifier.reading.to_json(),
        "explanation": classifier.explanation and classifier.explanation.as_json(),
        "ranges": classifier.ranges,
        "preparations": [
            {name: getattr(each, name) for name in _Preparation.model_fields} | {"knots": list(map(len, each.knots))}
            for each in preparations
        ],
        "members": [
            {"kind": each.predictor.kind, "preparation": number, "link": each.link.tolist(), "weight": each.weight}
            | each.predictor.state()[0]
            for number, group in enumerate(groups)
            for each in group
        ],
    }
    numbers = [
        part for each in preparations for part in (each.fill, each.center, each.spread, *each.knots, *each.ranks)
    ]
    weights = [array for group in groups for member in group for array in member.predictor.state()[1]]
    entries = {
        _DESCRIPTION: json.dumps(description, allow_nan=False).encode(),
        _PREPARATIONS: np.concatenate(numbers).astype("<f8").tobytes(),
        _PREDICTORS[FORMAT]: as_bytes(weights),
    }
    _check_size("the model", {name: len(content) for name, content in entries.items()})
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)  # undated, so files can be equal


def read_model(path: Path) -> Classifier:
    _check_start(path)
    return read_archive(path, str(path))


def read_archive(file: Path | BinaryIO, where: str) -> Classifier:
    """`where` is what messages call it."""
    try:
        with zipfile.ZipFile(file) as archive:
            if any(entry.compress_type not in _COMPRESSIONS for entry in archive.infolist()):
                raise zipfile.BadZipFile  # each other method has errors of its own
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
            _check_size(where, sizes)

            def content(name: str) -> bytes:
                with archive.open(name) as entry:
                    return entry.read(sizes[name])  # without a size, it would unpack past the declared one

            described = json.loads(content(_DESCRIPTION))
            if described["format"] > FORMAT:
                raise InputError(
                    f"{where}: this model has format {described['format']}, from a newer release, and this one reads "
                    f"up to format {FORMAT}. Upgrade biomedpy."
                )
            if described["format"] == 1:
                described["reading"] = {name: described[name] for name in ("header", "missing")}
            arrays = content(_PREPARATIONS), content(_PREDICTORS[described["format"]])
            return _classifier(_Description.model_validate(described), *map(Numbers, arrays))
    except InputError:
        raise
    except ValidationError as error:
        reason = f"{'.'.join(map(str, error.errors()[0]['loc']))} is not valid"
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        reason = "it is truncated, or some bytes have changed"
    except (ValueError, LookupError, TypeError):
        reason = "its parts do not fit together"
    raise InputError(f"{where}: this model file is damaged: {reason}. Copy it again, or fit the model again.")


def _check_start(path: Path) -> None:
    start = b""
    try:
        if path.is_file() or not path.exists():
            with path.open("rb") as file:
                start = file.read(100)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    if not is_model(start):
        raise InputError(
            f"{path}: this is not a biomedpy model file. `biomedpy fit` and `biomedpy ensemble` write one."
        )


def _check_size(where: str, sizes: dict[str, int]) -> None:
    if sum(sizes.values()) > MAX_BYTES or sizes[_DESCRIPTION] > _MAX_DESCRIPTION_BYTES:
        raise InputError(
            f"{where}: it is larger than the limit of {MAX_BYTES / 1e6:g} MB, or {_MAX_DESCRIPTION_BYTES / 1e6:g} MB "
            "for its description. Fit a model with fewer features or smaller networks."
        )


def _classifier(described: _Description, numbers: Numbers, weights: Numbers) -> Classifier:
    features = tuple(Feature(feature.name, feature.levels) for feature in described.features)
    classes = len(described.classes)
    columns = 1 if classes == 2 else classes
    require(len(described.link) == columns and (described.threshold is None) == (classes > 2))
    preparations = [_preparation(each, features, numbers) for each in described.preparations]
    members = []
    for member in described.members:
        require(len(member.link) == columns)
        preparation = preparations[member.preparation]
        predictor = KINDS[member.kind].restore(member.model_extra or {}, weights, preparation.inputs, classes)
        members.append(Member(preparation, predictor, np.array(member.link), member.weight))
    require(len(numbers.left) == len(weights.left) == 0)
    require(all(features[at].levels is None and low <= high for at, (low, high) in (described.ranges or {}).items()))
    rest = described.threshold, described.reading, described.explanation, described.ranges
    return Classifier(features, described.classes, members, np.array(described.link), *rest)


def _preparation(stored: _Preparation, features: tuple[Feature, ...], numbers: Numbers) -> Preparation:
    require(all(features[column].levels is None for column in (*stored.numeric, *stored.gaps)))
    for column, level in stored.levels:
        require((levels := features[column].levels) is not None and (level == MISSING or 0 <= level < len(levels)))
    require(len(stored.knots) == len(stored.numeric) * (stored.scale == "rank"))
    fill, center, spread = (numbers.take(len(stored.numeric)) for _ in range(3))
    knots, ranks = ([numbers.take(count) for count in stored.knots] for _ in range(2))
    require((spread > 0).all() and all((np.diff(each) > 0).all() for each in knots))
    tables = ([each.tolist() for each in table] for table in (knots, ranks))
    lists: list[Any] = [fill.tolist(), center.tolist(), spread.tolist(), *tables, list(map(list, stored.levels))]
    lists.append(stored.gaps)
    return Preparation(stored.scale, stored.numeric, *lists)
