"""The model file: a zip archive of a JSON description and flat arrays. contents.py says what is in them."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from biomedpy.errors import InputError
from biomedpy.model import migrations
from biomedpy.model.classifier import Classifier
from biomedpy.model.contents import FORMAT, Contents, classifier_from, contents_of

MAX_BYTES = 500_000_000  # unpacked
_MAX_DESCRIPTION_BYTES = 50_000_000
_DESCRIPTION = "biomedpy-model.json"
_COMPRESSIONS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_NAME_OFFSET = 30  # of the first entry's name in a zip archive


def is_model(start: bytes) -> bool:
    """From a file's first bytes."""
    return start.startswith(b"PK") and start.startswith(_DESCRIPTION.encode(), _NAME_OFFSET)


def write_model(classifier: Classifier, file: Path | BinaryIO) -> None:
    classifier.warn_if_unsafe()
    contents = contents_of(classifier)
    description = json.dumps(contents.description, allow_nan=False).encode()
    entries = {_DESCRIPTION: description} | contents.arrays  # in this order, for `is_model`
    _check_size("the model", {name: len(entry) for name, entry in entries.items()})
    with zipfile.ZipFile(file, "w") as archive:
        for name, entry in entries.items():
            undated = zipfile.ZipInfo(name)  # so that equal models give equal files
            archive.writestr(undated, entry, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_model(path: Path) -> Classifier:
    if not is_model(_first_bytes(path)):
        raise InputError(
            f"{path}: this is not a biomedpy model file. `biomedpy fit` and `biomedpy ensemble` write one."
        )
    return read_archive(path, str(path))


def read_archive(file: Path | BinaryIO, where: str) -> Classifier:
    """`where` is what messages call it."""
    try:
        contents = _unpack(file, where)
        _check_format(where, contents.description["format"])
        return classifier_from(migrations.as_current(contents))
    except InputError:
        raise
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        reason = f"{field} is not valid"
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError):
        reason = "it is truncated, or some bytes have changed"
    except (ValueError, LookupError, TypeError):
        reason = "its parts do not fit together"
    raise InputError(f"{where}: this model file is damaged: {reason}. Copy it again, or fit the model again.")


def _first_bytes(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():  # a folder, or a pipe that could block
            return b""
        with path.open("rb") as file:
            return file.read(_NAME_OFFSET + len(_DESCRIPTION))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None


def _unpack(file: Path | BinaryIO, where: str) -> Contents:
    entries = {}
    with zipfile.ZipFile(file) as archive:
        if any(entry.compress_type not in _COMPRESSIONS for entry in archive.infolist()):
            raise zipfile.BadZipFile  # each other method has errors of its own
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
        _check_size(where, sizes)
        for name, size in sizes.items():
            with archive.open(name) as entry:
                entries[name] = entry.read(size)  # without a size, it would unpack past the declared one
    description = json.loads(entries.pop(_DESCRIPTION))
    return Contents(description, entries)


def _check_size(where: str, sizes: dict[str, int]) -> None:
    if sum(sizes.values()) > MAX_BYTES or sizes[_DESCRIPTION] > _MAX_DESCRIPTION_BYTES:
        raise InputError(
            f"{where}: it is larger than the limit of {MAX_BYTES / 1e6:g} MB, or {_MAX_DESCRIPTION_BYTES / 1e6:g} MB "
            "for its description. Fit a model with fewer features or smaller networks."
        )


def _check_format(where: str, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"{where}: this model has format {version}, from a newer release, and this one reads up to format "
            f"{FORMAT}. Upgrade biomedpy."
        )
