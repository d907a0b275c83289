"""The temporary run of a `fit`. It holds patients' labels, so one that a killed `fit` left must not stay."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from biomedpy.errors import RunError
from biomedpy.store.database import FILE, LOCK_FILE
from biomedpy.store.writer import StoppedError

logger = logging.getLogger("biomedpy")

_PREFIX = "biomedpy-fit-"
_KEEP_A_RUN = "With `run`, they go to a folder that you choose, and can be resumed."


@contextmanager
def scratch_folder() -> Iterator[str]:
    """Its owner's alone. It goes with its trials, so there is nothing to resume."""
    try:
        temporary = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    except OSError as error:
        raise RunError(f"cannot make a temporary folder for the trials: {error}. {_KEEP_A_RUN}") from None
    with temporary as folder:
        try:
            yield folder
        except StoppedError as error:
            raise RunError(error.advising(f"The trials were temporary, and are gone. {_KEEP_A_RUN}")) from None


def remove_abandoned() -> None:
    """A live `fit` holds its run's lock from before the run's file exists until it has finished with it."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # as when the lock is held
            if _is_own_scratch(folder):
                with FileLock(folder / LOCK_FILE, timeout=0):
                    (folder / FILE).unlink()
                shutil.rmtree(folder)
                logger.info("Removed %s, which an interrupted `biomedpy fit` had left.", folder)


def _is_own_scratch(folder: Path) -> bool:
    """Whether it is this user's, and holds a run and nothing else. A run that somebody chose to keep has a report."""
    if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
        return False
    if folder.is_symlink() or not (folder / FILE).is_file():
        return False
    return all(path.name.startswith((FILE, LOCK_FILE)) for path in folder.iterdir())
