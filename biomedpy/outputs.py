"""Writing results without losing a user's file."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from biomedpy.errors import InputError
from biomedpy.files import replacing

_START_BYTES = 65_536


def check_output(path: Path, inputs: Iterable[object], is_ours: Callable[[bytes], bool], force: bool) -> None:
    """An input is never replaced. Another file is if its first bytes show an earlier result, or with `force`."""
    try:
        target = Path(os.path.realpath(path))
        if target.exists():
            for given in inputs:
                if isinstance(given, str | os.PathLike) and Path(given).exists() and target.samefile(given):
                    raise InputError(f"{path}: writing it would overwrite the input {given}. Choose another name.")
            if not target.is_file():
                raise InputError(f"{path}: this is a folder or a device. Give a file's name.")
            with target.open("rb") as file:
                start = file.read(_START_BYTES)
            if start and not (force or is_ours(start)):
                raise InputError(
                    f"{path}: this file exists, and is not an earlier result of this command. "
                    "Choose another name, or replace it with `force=True`."
                )
        folder = next(parent for parent in target.parents if parent.exists())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: cannot write in {folder}. Choose another folder.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Like `replacing`, but it follows a symbolic link, makes missing folders, and words its errors."""
    try:
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial:
            yield partial
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path, its permissions and the free space.") from None
