"""Results go to standard output, and messages to standard error."""

import json
import sys
from typing import Any

from biomedpy.text import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(result: str) -> None:
    print(printable(result), flush=True)


def show_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
