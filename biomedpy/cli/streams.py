"""Standard output and error, whatever they lead to: a terminal, a file on a full disk, or a pipe that was closed."""

import errno
import io
import os
import sys
import threading
from typing import Any


class StreamError(BaseException):
    """Like an interrupt, it ends the command. No code on the way takes it for a lost cluster or a failed trial."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"standard output could not be written: {cause.strerror}.")
        # Windows gives EINVAL for a pipe without a reader.
        self.closed = isinstance(cause, BrokenPipeError) or (os.name == "nt" and cause.errno == errno.EINVAL)


class _Guarded:
    def __init__(self, stream: Any, holds_results: bool) -> None:
        self._stream = stream
        self._holds_results = holds_results
        self._failed = False

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Any, *arguments: str) -> None:
        """Messages that cannot be stored are no reason to stop training. Nor may they stop the cleaning up."""
        try:
            if not self._failed:
                action(*arguments)
        except OSError as cause:
            error = StreamError(cause)
            if (self._holds_results or error.closed) and threading.current_thread() is threading.main_thread():
                self._failed = True
                raise error from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def guard_streams() -> None:
    """Files and pipes get UTF-8, where Windows would give them its code page. A terminal escapes what it lacks."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or io.StringIO()  # None if it was closed before we started
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        setattr(sys, name, _Guarded(stream, name == "stdout"))
