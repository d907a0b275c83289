"""The `biomedpy` command. It turns options into arguments, and results into text.

Ctrl-C may come at any moment, so this file imports nothing that takes time until it can be caught.
"""

import os
import sys

_INTERRUPTED = 130, "Interrupted. The same command resumes an `explore`, or a `fit` with --run."


def main() -> None:
    interrupts = None
    try:
        from biomedpy.cli.interrupts import Interrupts

        interrupts = Interrupts()
        from biomedpy.cli.commands import run

        status, message = run()
        interrupts.from_now_on(lambda: _leave_now(*_INTERRUPTED))
    except BaseException as error:  # a library may have turned the interrupt into another error
        if isinstance(error, KeyboardInterrupt) or (interrupts and interrupts.seen):
            _leave_now(*_INTERRUPTED)
        raise
    if message is not None:
        _leave_now(status, message)
    sys.exit(status)


def _leave_now(status: int, message: str) -> None:
    """Python's own exit would wait for a thread that is compiling, or inside scikit-learn."""
    try:
        if message:
            print(message, file=sys.stderr)
        sys.stderr.flush()
        sys.stdout.flush()
    finally:  # the terminal may be gone
        os._exit(status)


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(f"module 'biomedpy.cli' has no attribute {name!r}")
    from biomedpy.cli.commands import app

    return app
