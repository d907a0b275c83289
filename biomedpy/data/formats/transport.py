"""The members of a SAS transport file, each a table. pyreadstat would read all but the first as rows of the first.

The layout is that of SAS's TS-140: records of 80 bytes, three for the library, and then each member's headers and rows.
"""

import io
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_RECORD_BYTES = 80
_LIBRARY_BYTES = 3 * _RECORD_BYTES
_HEADER = re.compile(rb"HEADER RECORD\*{7}(?:(?P<member>MEMBER |MEMBV8 )|LIBRARY|LIBV8  ) HEADER RECORD!{7}")
_LAST_HEADER = b"HEADER RECORD*******OBS"


class Span(NamedTuple):
    """Of a member, in bytes."""

    start: int
    stop: int


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def member_spans(path: Path) -> list[Span]:
    """A member ends at the next, or at the library header of a file that was appended."""
    with mapped(path) as content:
        headers = [(found.start(), bool(found["member"])) for found in _HEADER.finditer(content)]
        size = len(content)
    headers = [(start, is_member) for start, is_member in headers if start % _RECORD_BYTES == 0]
    stops = [start for start, _ in headers[1:]] + [size]
    return [Span(start, stop) for (start, is_member), stop in zip(headers, stops, strict=True) if is_member]


def as_file(path: Path, span: Span) -> io.BytesIO:
    """A transport file of this member alone."""
    with mapped(path) as content:
        return io.BytesIO(content[:_LIBRARY_BYTES] + content[span.start : span.stop])


def is_cut(path: Path, span: Span | None, row_bytes: int) -> bool:
    """After a member's last header come whole rows, and blanks that fill the last record. None is the only member."""
    with mapped(path) as content:
        start, stop = span or (0, len(content))
        if stop % _RECORD_BYTES:
            return True
        first_row = content.find(_LAST_HEADER, start, stop) + _RECORD_BYTES
        spare_bytes = (stop - first_row) % max(row_bytes, 1)
        return bool(content[stop - spare_bytes : stop].strip(b" \0"))
