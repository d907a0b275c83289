"""Ctrl-C, `kill` and a closed terminal all stop a command in good order, so that its batch jobs are cancelled."""

import _thread
import signal
import sys
import time
from collections.abc import Callable

_GRACE_SECONDS = 4
_REMINDER_SECONDS = 0.2


class Interrupts:
    def __init__(self) -> None:
        self.seen = False
        self._reminding = False
        self._deaf_until = 0.0
        self._instead: Callable[[], None] | None = None
        sys.unraisablehook = lambda unraisable: None if self.seen else sys.__unraisablehook__(unraisable)
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)  # Windows has the last in place of SIGHUP
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._interrupt)

    def from_now_on(self, action: Callable[[], None]) -> None:
        """For when there is nothing left to clean up. An interrupt that was lost sets it off at once."""
        self._instead = action
        if self.seen:
            action()

    def _interrupt(self, number: int, _: object) -> None:
        is_reminder = self._reminding
        self._reminding = False
        if self._instead:
            if not is_reminder:
                self._instead()
            return
        if not self.seen:
            self.seen = True
            _thread.start_new_thread(self._remind, (number,))
        elif sys.exception() and (is_reminder or time.monotonic() < self._deaf_until):
            return  # an impatient second Ctrl-C must not cut the cleaning up short
        self._deaf_until = time.monotonic() + _GRACE_SECONDS
        raise KeyboardInterrupt

    def _remind(self, number: int) -> None:
        """The exception is lost if it lands in a finalizer, a callback from C, or a library's optional import."""
        while True:
            time.sleep(_REMINDER_SECONDS)
            self._reminding = True
            _thread.interrupt_main(signal.Signals(number))
