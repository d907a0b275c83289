"""The one way from a source to cells with a table's options applied, also for a model that remembers them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import pandas as pd

from biomedpy._utils.notes import Note, Severity
from biomedpy.data.cells.cells import Cells, Source, read_cells
from biomedpy.data.cells.corrections import corrected, missing_notes
from biomedpy.data.options import RememberedOptions, texts, typed_options
from biomedpy.data.quoting import beside_refusals
from biomedpy.data.table import Feature
from biomedpy.errors import InputError, suggest


@dataclass(frozen=True)
class Reading(RememberedOptions):
    """Its columns are names. `duplicates` is for estimates alone: every new case gets its prediction."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def like(self, options: Mapping[str, Any]) -> "Reading":
        """With these options of a table on top. The others, such as `label`, are passed by."""
        remembered = vars(self)
        given = {name: value for name, value in typed_options(options).items() if name in remembered}
        return replace(self, **{name: _combined(remembered[name], value) for name, value in given.items()})

    def read(self, source: Source, expect: Sequence[str], options: Mapping[str, Any] | None = None) -> Cells:
        """`options` are a caller's, so each has to act. What is remembered applies where it can."""
        given = typed_options(options or {})
        given.pop("outcome", None)  # it has no say in how cells are read
        both = self.like(given)
        if self.transpose and "transpose" not in given and _is_upright_frame(source, expect):
            both = replace(both, transpose=False)

        caveats: tuple[Note, ...] = ()
        if self.encoding is not None and "encoding" not in given:
            text = f"It was read as {self.encoding}, like the training table. If it is not, set `encoding`."
            caveats = (Note("remembered-encoding", text, Severity.REMARK),)
        with beside_refusals(caveats):
            cells = read_cells(
                source,
                both.header,
                given.get("sheet"),
                expect,
                encoding=both.encoding,
                transpose=both.transpose,
                strict=given,
            )
        cells = replace(cells, missing=both.missing)
        if cells.separator:  # only a text file has an encoding to doubt
            cells = replace(cells, caveats=(*cells.caveats, *caveats))
        with cells.explaining():
            return corrected(cells, given, vars(self))

    def new_cases(self, source: Source, features: Sequence[Feature], options: Mapping[str, Any]) -> Cells:
        """For `encoding.encode_cases`."""
        known = [name for name in ("sheet", *vars(self)) if name != "duplicates"]
        for name, value in options.items():
            if name not in known and value is not None:
                raise InputError(f"`{name}` is not an option for new cases. {suggest(name, known)}")
        cells = self.read(source, [feature.name for feature in features], options)
        with_callers_missing = replace(cells, missing=texts(options.get("missing")))
        idle = missing_notes(with_callers_missing, range(len(cells.names)), False)
        return replace(cells, notes=cells.notes + idle)


def _is_upright_frame(source: Source, expect: Sequence[str]) -> bool:
    """Such as one case given as a dict, or an array."""
    if not isinstance(source, pd.DataFrame):
        return False
    names = set(map(str, source))
    return set(expect) <= names or names == {""}


def _combined(remembered: Any, given: Any) -> Any:
    """Lists and mappings add up, at every depth. A single value takes the place of the remembered one."""
    if isinstance(remembered, tuple):
        return tuple(dict.fromkeys(remembered + given))
    if isinstance(remembered, dict):
        return remembered | {key: _combined(remembered.get(key), value) for key, value in given.items()}
    return given
