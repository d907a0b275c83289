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
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template(template).render(values)
