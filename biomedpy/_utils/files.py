"""Reading users' text files, writing ours safely, and finding the bundled ones."""

import errno
import glob
import logging
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from biomedpy._utils.charsets import decode
from biomedpy.errors import InputError, RunError

_PACKAGE = Path(__file__).parents[1]
_LOCK_WAITS = (0.05, 0.25)  # on Windows, a virus scanner may hold a new file for a moment
_DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO}
_NAME_LENGTH = 50  # characters of a file's name that go into its temporary one, as a name has at most 255 bytes
_PARTIAL = re.compile(r"(?P<pid>\d{1,9})-[0-9a-f]{8}\.partial")  # how a temporary name ends


class WriteError(RunError):
    """A file could not be written, and whatever had its name is as it was. The text names it and the cause."""


class LockedError(WriteError):
    """The folder took the new file, but the old one would not give way. On Windows, an open file does that."""


class DiskError(WriteError):
    """The disk is full or failing, as opposed to a folder that is not ours to write in."""


def write_error(cause: OSError | WriteError, text: str) -> WriteError:
    """A DiskError if the disk is to blame for `cause`."""
    is_disk = cause.errno in _DISK_FAULTS if isinstance(cause, OSError) else isinstance(cause, DiskError)
    return DiskError(text) if is_disk else WriteError(text)


def bundled_folder(name: str) -> Path:
    """`datasets` or `explorations`: beside the package in a checkout, inside it once installed."""
    installed = _PACKAGE / "bundled" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, whether it was saved as UTF-8, as UTF-16 with a byte-order mark, or as Windows-1252."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {max_bytes / 1e6:g} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    return decode(content).text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which takes the place of `path` only once it is whole and on the disk.

    It keeps the old file's mode and group, and follows a symbolic link. Any OSError becomes a WriteError.
    """
    target = Path(os.path.realpath(path))
    prefix = f".{target.name[:_NAME_LENGTH]}."
    partial = target.with_name(f"{prefix}{os.getpid()}-{os.urandom(4).hex()}.partial")
    try:
        _remove_abandoned(target.parent, prefix)
        old = target.stat() if target.exists() else None
        partial.touch(0o600 if old else 0o666, exist_ok=False)  # the old file may be private
        yield partial
        with partial.open("r+b") as file:
            if old and os.name == "posix":
                _copy_permissions(old, file.fileno())
            os.fsync(file.fileno())
        _rename(partial, target, shown=path)
        _sync_folder(target.parent)
    except OSError as error:
        raise write_error(
            error,
            f"{path}: could not be written: {error.strerror or error}. "
            "Check the free space, your quota and the folder's permissions.",
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def unless_locked() -> Iterator[None]:
    """Around the writing of a file that can be made again: if it is open in Excel, that costs only a warning."""
    try:
        yield
    except LockedError as error:
        logging.getLogger("biomedpy").warning("%s", error)


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    owner = old.st_uid if os.geteuid() == 0 else -1  # only root may give a file away, and -1 leaves it ours
    with suppress(OSError):  # we may not be in that group, and some shares have no owners or modes
        os.fchown(descriptor, owner, old.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _rename(partial: Path, target: Path, shown: Path) -> None:
    for wait in (0, *_LOCK_WAITS):
        time.sleep(wait)
        with suppress(PermissionError):
            partial.replace(target)
            return
    raise LockedError(
        f"{shown}: this file is open in another program, such as Excel, or is protected, and so keeps its old "
        "content. Close it, and run the command again."
    )


def _sync_folder(folder: Path) -> None:
    """So that a rename outlasts a power cut."""
    with suppress(OSError):  # Windows and some shares cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """What a killed process left of this file may hold patients' data."""
    for leftover in folder.glob(f"{glob.escape(prefix)}*.partial"):
        from psutil import pid_exists  # here, since most writes find nothing

        ending = _PARTIAL.fullmatch(leftover.name.removeprefix(prefix))
        if ending and not pid_exists(int(ending["pid"])):
            with suppress(OSError):
                leftover.unlink()
