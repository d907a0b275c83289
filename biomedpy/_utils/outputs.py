"""Writing results without losing a user's file: `check_output` before the work, and `writing` after it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from biomedpy._utils.csv_files import as_csv
from biomedpy._utils.files import WriteError, replacing
from biomedpy._utils.workbooks import as_workbook, header_if_untouched, is_workbook
from biomedpy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

IsOurs = Callable[[bytes], bool]  # whether a sample of a file shows it to be an earlier result

_SAMPLE_BYTES = 65_536  # from each end
_UNWRITABLE_TABLES = (".xls", ".xlsm", ".xlsb", ".ods", ".parquet", ".sav", ".dta")


def check_output(path: Path, inputs: Iterable[object], is_ours: IsOurs, force: bool) -> None:
    """An input is never replaced. Another file is if it is empty or an earlier result, or with `force`.

    `is_ours` is shown the file's first bytes, followed by its last. For a workbook that is still as `write_table`
    left it, it is shown the header, as a line of CSV.
    """
    with _blaming_path(path):
        target = _followed(path)
        if target.is_file():
            _check_not_an_input(path, target, inputs)
            if not force:
                _check_earlier_result(path, target, is_ours)
    _check_writable(path)


def check_table_output(path: Path, inputs: Iterable[object], is_ours: IsOurs, force: bool) -> None:
    """`check_output`, for `write_table`."""
    check_output(path, inputs, is_ours, force)
    if path.suffix.lower() in _UNWRITABLE_TABLES:
        raise InputError(f"{path}: tables are written as CSV or .xlsx. Name the file {path.stem}.csv or .xlsx.")


def marked(mark: str) -> IsOurs:
    """Knows a page or a figure by a text in it, such as the `mark` that `style.render` was given."""
    return lambda sample: mark.encode() in sample


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, at a path that the user chose: a bad one is an InputError, and missing folders are made."""
    _check_writable(path)
    try:
        _followed(path).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"{path}: its folder could not be made: {error.strerror}.") from None
    with replacing(path) as partial:
        yield partial


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """As a workbook if the name ends in .xlsx, and otherwise as UTF-8 CSV. The index is left out."""
    content = as_workbook(frame, path) if is_workbook(path) else as_csv(frame).encode()
    with writing(path) as partial:
        partial.write_bytes(content)


def _followed(path: Path) -> Path:
    """Through any symbolic links. `Path.resolve` would raise for a loop of them."""
    return Path(os.path.realpath(path))


def _check_not_an_input(path: Path, target: Path, inputs: Iterable[object]) -> None:
    for given in inputs:
        if isinstance(given, str | os.PathLike) and Path(given).exists() and target.samefile(given):
            raise InputError(f"{path}: writing it would overwrite the input {given}. Choose another name.")


def _check_earlier_result(path: Path, target: Path, is_ours: IsOurs) -> None:
    sample = _sample(target)
    if sample and not is_ours(sample):
        raise InputError(
            f"{path}: this file exists, and is not an earlier result of this command. "
            "Choose another name, or replace it with `force=True`."
        )


def _sample(path: Path) -> bytes:
    if is_workbook(path):
        header = header_if_untouched(path)
        if header:
            return header
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        file.seek(max(path.stat().st_size - _SAMPLE_BYTES, len(start)))
        return start + file.read(_SAMPLE_BYTES)


def _check_writable(path: Path) -> None:
    with _blaming_path(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: this is a folder or a device. Give a file's name.")
        existing = (parent for parent in _followed(path).parents if parent.exists())
        folder = next(existing, path.parent)  # the nearest, below which any missing ones would be made
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: cannot write in {folder}. Choose another folder.")


@contextmanager
def _blaming_path(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Check the path and its permissions, and that no program has the file open."
        ) from None
