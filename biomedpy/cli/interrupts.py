"""Ctrl-C, `kill` and a closed terminal all stop a command in good order, so that its batch jobs are cancelled."""

import _thread
import signal
import sys
import threading
import time
from typing import Any

_GRACE_SECONDS = 4


class Interrupts:
    def __init__(self) -> None:
        self.seen, self._deaf_until = False, 0.0
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._interrupt)
        sys.unraisablehook = self._unraisable

    def _interrupt(self, *_: Any) -> None:
        """An impatient second Ctrl-C must not cut the cleaning up short."""
        if time.monotonic() > self._deaf_until:
            self.seen, self._deaf_until = True, time.monotonic() + _GRACE_SECONDS
            raise KeyboardInterrupt

    def _unraisable(self, unraisable: Any) -> None:
        """Python drops an exception that lands in a finalizer, so the interrupt has to be sent again."""
        if unraisable.exc_type is KeyboardInterrupt:
            self._deaf_until = 0.0
            threading.Timer(0.05, _thread.interrupt_main, [signal.SIGTERM]).start()
        elif not self.seen:
            sys.__unraisablehook__(unraisable)
