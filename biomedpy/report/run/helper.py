"""A second process that draws some of a run's chapters, since matplotlib keeps to one core."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biomedpy._utils.children import Child, ChildDiedError

if TYPE_CHECKING:
    from biomedpy.report.blocks import Chapter


Listing = Callable[[Path], list["Chapter"]]  # a module's own function, so that it can be named to the helper


@cache
def _chapters(listing: Listing, folder: Path) -> list["Chapter"]:
    return listing(folder)


def _drawn(listing: Listing, folder: Path, position: int) -> list[Any]:
    return _chapters(listing, folder)[position].drawn()


class ReportHelper:
    """It takes chapters from the end, while the caller takes them from the start."""

    def __init__(self) -> None:
        self._child, self._listed = Child("biomedpy.report.papers"), threading.Event()
        self._waiting: deque[int] = deque()
        self._done: dict[int, list[Any]] = {}

    def begin(self, listing: Listing, folder: Path) -> None:
        """Once the run's trials are stored."""
        self._thread = threading.Thread(target=self._help, args=[listing, folder.absolute()], daemon=True)
        self._thread.start()

    def _help(self, listing: Listing, folder: Path) -> None:
        with suppress(ChildDiedError, IndexError):
            self._child.call(_drawn, listing, folder, -1)  # it analyses the run while the caller does
            self._listed.wait()
            while True:
                position = self._waiting.pop()
                self._done[position] = self._child.call(_drawn, listing, folder, position)

    def draw_all(self, chapters: list["Chapter"]) -> list[list[Any]]:
        self._waiting.extend(range(len(chapters)))
        self._listed.set()
        while True:
            try:
                position = self._waiting.popleft()
            except IndexError:
                break
            self._done[position] = chapters[position].drawn()
        if len(self._done) < len(chapters):
            self._thread.join()
        return [self._done[at] if at in self._done else chapter.drawn() for at, chapter in enumerate(chapters)]

    def close(self) -> None:
        self._child.stop()
        self._listed.set()
