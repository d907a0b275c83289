"""The revisions of the steps that prepare rows. A change that alters a step's result adds its reason here."""

from collections.abc import Mapping
from typing import Any

# By step, oldest first. A step is `fill`, `screen`, `select`, or a key of `prepare` with its value, as `scale=rank`.
CORRECTIONS: dict[str, tuple[str, ...]] = {}


def preparation_steps(settings: Mapping[str, Any]) -> list[str]:
    """Those that a recipe's flat settings use, but for balancing, which follows the fitted preparation."""
    steps = ["fill", f"scale={settings['scale']}"]
    steps += [name for name in ("screen", "select") if settings.get(name) is not None]
    if settings.get("gaps") == "mark":
        steps.append("gaps=mark")
    return steps


def balancing_step(settings: Mapping[str, Any]) -> str:
    return f"balance={settings['balance']}"
