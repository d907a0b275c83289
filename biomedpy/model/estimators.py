"""Where commit 33b9568 kept the estimators. Users' pickles name this module."""

from typing import Any

import biomedpy


def __getattr__(name: str) -> Any:
    return getattr(biomedpy, name)
