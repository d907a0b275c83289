"""The temporary run of a `fit`. It holds patients' labels, so one that a killed `fit` left must not stay."""

import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from biomedpy.store.database import FILE, LOCK_FILE

logger = logging.getLogger("biomedpy")

_PREFIX = "biomedpy-fit-"


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)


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
