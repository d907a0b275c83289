"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from biomedpy._utils.text import duration

_LINE_EVERY_SECONDS = 10


class Progress:
    """The time remaining follows the trials' estimated costs, which may differ a thousandfold within a run."""

    def __init__(self, trials: int, seconds: float) -> None:
        self.trials, self.done, self.failed = trials, 0, 0
        self._cost, self._cost_done = seconds, 0.0
        self._first: tuple[float, float] | None = None

    @property
    def cost_left(self) -> float:
        # The total is a sampled estimate, so the count of trials gives a floor.
        return max(self._cost - self._cost_done, 0.2 * self._cost * (1 - self.done / self.trials))

    def advance(self, trials: int, failed: int, seconds: float) -> None:
        self.done, self.failed, self._cost_done = self.done + trials, self.failed + failed, self._cost_done + seconds
        self._first = self._first or (time.monotonic(), self._cost_done)  # leaves out queueing and compiling

    def __str__(self) -> str:
        text = f"{self.done:,} of {self.trials:,} trials" + (f", {self.failed:,} failed" if self.failed else "")
        if self._first and self._cost_done > 2 * self._first[1] and self.done < self.trials:
            rate = (time.monotonic() - self._first[0]) / (self._cost_done - self._first[1])
            text += f", about {duration(rate * self.cost_left)} left"
        return text

    def show(self) -> None:
        """The base class is silent."""


class _Lines(Progress):
    _shown, _line = 0.0, ""

    def show(self) -> None:
        due = self.done == self.trials or time.monotonic() > self._shown + _LINE_EVERY_SECONDS
        if due and str(self) != self._line:
            self._shown, self._line = time.monotonic(), str(self)
            print(self, file=sys.stderr, flush=True)


@contextmanager
def open_progress(trials: int, seconds: float, visible: bool) -> Iterator[Progress]:
    if not (visible and sys.stderr.isatty()):
        yield (_Lines if visible else Progress)(trials, seconds)
        return
    from rich import console, progress

    with progress.Progress(progress.BarColumn(), "{task.description}", console=console.Console(stderr=True)) as bar:
        task = bar.add_task("", total=trials)

        class Bar(Progress):
            def show(self) -> None:
                bar.update(task, completed=self.done, description=str(self))

        yield Bar(trials, seconds)
