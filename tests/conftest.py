import gc
import logging
import signal
import sys

import pytest

pytest_plugins = ["support.drawing", "support.models", "support.runs", "support.validation"]

# A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(20_000)  # at the default, collecting garbage takes 7% of the tests' time


def pytest_collection_finish():
    gc.freeze()  # the libraries and the tests stay to the end, so no collection need search them


@pytest.fixture(autouse=True)
def _undo_the_entry_point():
    """`main` takes over the process, and some tests call it in this one."""
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    handlers = {signal.Signals[name]: signal.getsignal(signal.Signals[name]) for name in names}
    logger, hook = logging.getLogger("biomedpy"), sys.unraisablehook
    ours, level = list(logger.handlers), logger.level
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
    sys.unraisablehook, logger.handlers[:], logger.propagate = hook, ours, True
    logger.setLevel(level)
