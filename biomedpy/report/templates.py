"""Fills the package's HTML templates, so that users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from biomedpy._utils.text import printable


def fill(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("biomedpy", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    return environment.get_template(template).render(values)


def _printable(value: Any) -> Any:
    """A macro's output is HTML already, and as a plain string would be escaped a second time."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return printable(value)
    return value
