"""Progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from biomedpy._utils.text import duration

if TYPE_CHECKING:
    import rich.progress

_LINE_EVERY_SECONDS = 10
_LEAST_COST_SHARE = 0.2  # of an average trial's cost, which each remaining trial is taken to have at least


class Progress:
    """Counts trials, and shows nothing.

    The time left follows the trials' costs, their estimated CPU seconds, which may differ a thousandfold within a run.
    """

    def __init__(self, trials: int, cost: float) -> None:
        self.trials = trials
        self.done = 0
        self.failed = 0
        self._cost = cost
        self._cost_done = 0.0
        # The rate is measured from the first results, which leaves out queueing and compiling.
        self._first_time: float | None = None
        self._first_cost = 0.0

    @property
    def cost_left(self) -> float:
        # The total is estimated from a sample of the trials, so their count gives a floor.
        floor = _LEAST_COST_SHARE * self._cost * (1 - self.done / self.trials)
        return max(self._cost - self._cost_done, floor)

    def advance(self, trials: int, failed: int, cost: float) -> None:
        self.done += trials
        self.failed += failed
        self._cost_done += cost
        if self._first_time is None:
            self._first_time = time.monotonic()
            self._first_cost = self._cost_done

    def show(self) -> None:
        pass

    def _seconds_left(self) -> float | None:
        """None at the end, and until more has been timed than came with the first results."""
        timed_cost = self._cost_done - self._first_cost
        if self._first_time is None or timed_cost <= self._first_cost or self.done >= self.trials:
            return None
        seconds_per_cost = (time.monotonic() - self._first_time) / timed_cost
        return seconds_per_cost * self.cost_left

    def __str__(self) -> str:
        text = f"{self.done:,} of {self.trials:,} trials"
        if self.failed:
            text += f", {self.failed:,} failed"
        seconds_left = self._seconds_left()
        if seconds_left is not None:
            text += f", about {duration(seconds_left)} left"
        return text


class _Lines(Progress):
    def __init__(self, trials: int, cost: float) -> None:
        super().__init__(trials, cost)
        self._last_line = ""
        self._next_line_at = 0.0

    def show(self) -> None:
        if self.done < self.trials and time.monotonic() <= self._next_line_at:
            return
        line = str(self)
        if line != self._last_line:
            self._last_line = line
            self._next_line_at = time.monotonic() + _LINE_EVERY_SECONDS
            print(line, file=sys.stderr, flush=True)


class _Bar(Progress):
    def __init__(self, trials: int, cost: float, display: "rich.progress.Progress") -> None:
        super().__init__(trials, cost)
        self._display = display
        self._task = display.add_task("", total=trials)

    def show(self) -> None:
        self._display.update(self._task, completed=self.done, description=str(self))


@contextmanager
def open_progress(trials: int, cost: float, visible: bool) -> Iterator[Progress]:
    if not visible:
        yield Progress(trials, cost)
    elif not sys.stderr.isatty():
        yield _Lines(trials, cost)
    else:
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        with rich.progress.Progress(rich.progress.BarColumn(), "{task.description}", console=console) as display:
            yield _Bar(trials, cost, display)
