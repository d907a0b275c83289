"""The options that a model remembers of its table, and the one way from a source to cells with them applied."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from biomedpy.data.cells.cells import Cells, Source, read_cells
from biomedpy.data.cells.corrections import corrected, missing_notes
from biomedpy.data.options import texts, typed_options
from biomedpy.data.quoting import beside_refusals
from biomedpy.data.table import Feature
from biomedpy.errors import InputError, suggest


@dataclass(frozen=True)
class Reading:
    """The fields are those of TableOptions, with columns by name."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    header: bool = True
    missing: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing_in: dict[str, tuple[str, ...]] = field(default_factory=dict)
    recode: dict[str, dict[str, str]] = field(default_factory=dict)
    encoding: str | None = None
    transpose: bool = False
    duplicates: Literal["keep", "drop", "group"] | None = None  # for estimates: every new case gets its prediction

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def like(self, options: Mapping[str, Any]) -> "Reading":
        """With these options of a table on top. The others, such as `label`, are passed by."""
        given = {name: value for name, value in typed_options(options).items() if name in vars(self)}
        for name in given.keys() & {"missing", "numeric"}:
            given[name] = tuple(dict.fromkeys(getattr(self, name) + given[name]))
        for name in given.keys() & {"missing_in", "recode"}:
            known = getattr(self, name)
            given[name] = known | {
                column: words if column not in known else _both(known[column], words)
                for column, words in given[name].items()
            }
        return replace(self, **given)

    def read(self, source: Source, expect: Sequence[str], options: Mapping[str, Any] | None = None) -> Cells:
        """`options` are a caller's, so each has to act. What is remembered applies where it can."""
        given = typed_options(options or {})
        given.pop("outcome", None)  # it has no say in how cells are read
        both = self.like(given)
        if self.transpose and "transpose" not in given and _is_upright_frame(source, expect):
            both = replace(both, transpose=False)
        remembered = f"It was read as {self.encoding}, like the training table. If it is not, set `encoding`."
        caveats = (remembered,) * (self.encoding is not None and "encoding" not in given)
        with beside_refusals(caveats):
            how: dict[str, Any] = {"encoding": both.encoding, "transpose": both.transpose, "strict": given}
            cells = read_cells(source, both.header, given.get("sheet"), expect, **how)
        cells = replace(cells, missing=both.missing, caveats=cells.caveats + caveats * bool(cells.separator))
        with cells.explaining():
            return corrected(cells, given, vars(self))

    def new_cases(self, source: Source, features: Sequence[Feature], options: Mapping[str, Any]) -> Cells:
        """For `encoding.encode_cases`."""
        known = [name for name in ("sheet", *vars(self)) if name != "duplicates"]
        if unknown := [name for name, value in options.items() if name not in known and value is not None]:
            raise InputError(f"`{unknown[0]}` is not an option for new cases. {suggest(unknown[0], known)}")
        cells = self.read(source, [feature.name for feature in features], options)
        given = replace(cells, missing=texts(options.get("missing")))
        return replace(cells, notes=cells.notes + missing_notes(given, range(len(cells.names)), False))


def _is_upright_frame(source: Source, expect: Sequence[str]) -> bool:
    """Such as one case given as a dict, or an array."""
    return isinstance(source, pd.DataFrame) and (set(expect) <= (names := set(map(str, source))) or names == {""})


def _both(first: Any, second: Any) -> Any:
    return first | second if isinstance(first, dict) else tuple(dict.fromkeys(first + second))
