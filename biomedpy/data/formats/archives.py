"""Which file of a zip archive is the table, beside what systems hide there and what authors add to explain it."""

import re
import zipfile
from pathlib import Path, PurePosixPath

from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"

_WORKBOOK_PARTS = {"[content_types].xml", "xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_HIDDEN = re.compile(r"(?i)(^|/)(\.(?!\.?/)|~\$|__MACOSX/|thumbs\.db$|desktop\.ini$|icon\r$)")
_TABLE_SUFFIX = re.compile(r"(?i)\.(csv|tsv|tab|data?|arff|xls[xbm]?|ods|z?sav|dta|xpt|sas7bdat|parquet)")
_DOCUMENT_SUFFIX = re.compile(
    r"(?i)\.(md|rst|pdf|docx?|odt|rtf|html?|xml|json|ya?ml|bib|cff|names|log|md5|sha\d*|png|jpe?g|r|rmd|py|ipynb|do"
    r"|sps|sas)"
)
_DOCUMENT_NAME = re.compile(
    r"(?i)(?<![a-z])(read.?me|licen[cs]e|copying|citation|changelog|manifest|code.?book|(data)?dictionary"
    r"|descriptions?|documentation|(md5|sha\d+|check)sums?)(?![a-z])|^(index|info|notes?|about|legend|variables)$"
)
_MOST_LISTED = 10


def is_archive(path: Path, start: bytes) -> bool:
    """As opposed to a workbook, which is a zip file too. One that cannot be opened is left to the workbooks' reader."""
    if not start.startswith(ZIP_SIGNATURE):
        return False
    try:
        names = _names(path)
    except (zipfile.BadZipFile, OSError, UnicodeError, NotImplementedError):
        return False
    return _WORKBOOK_PARTS.isdisjoint(name.lower() for name in names)


def table_member(path: Path) -> tuple[str, list[Note]]:
    """The name of the one table, and a note if other files were passed over."""
    files = [name for name in _names(path) if not name.endswith("/") and not _HIDDEN.search(name)]
    if len(files) == 1:
        return files[0], []
    tables = [name for name in files if not _is_document(PurePosixPath(name))]
    tables = [name for name in tables if _TABLE_SUFFIX.fullmatch(PurePosixPath(name).suffix)] or tables
    if len(tables) != 1:
        raise InputError(
            f"{path}: this is not a table, but an archive of {counted(len(files), 'file')} ({_listed(files)}). "
            "Unpack it, and give the table's own file."
        )
    [table] = tables
    others = [name for name in files if name != table]
    text = f"Read the one table in the archive, and skipped {counted(len(others), 'other file')}."
    return table, [Note("chosen-file", text, Severity.ACTION, evidence=f"It is {table}, beside {_listed(others)}.")]


def _names(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return archive.namelist()


def _is_document(name: PurePosixPath) -> bool:
    return bool(_DOCUMENT_SUFFIX.fullmatch(name.suffix) or _DOCUMENT_NAME.search(name.stem))


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
