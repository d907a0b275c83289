"""Weka's and KEEL's ARFF, dense or sparse. SciPy's reader has no strings, and fails on stray spaces and commas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from biomedpy.data.formats.limits import check_size
from biomedpy.data.formats.raw_cells import RawCells, grid_from_rows
from biomedpy.errors import InputError

_OPENING = re.compile(rb"(\s|%.*)*+@(relation|attribute)", re.IGNORECASE)  # after any comments
_OPENING_BYTES = 1_000_000
_IGNORED = ("%", "@relation", "@input", "@output")  # lines of the header. The last two are KEEL's
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<type>\S.*)", re.IGNORECASE)
_TYPE = re.compile(r"\{|numeric|real|integer|string|date", re.IGNORECASE)
_TOKEN = re.compile(rf"""{_QUOTED}|[,%{{}}]|[^\s,%{{}}]+""")  # quoted text, a mark or a word
_NEEDS_TOKENS = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    levels: list[str] | None  # of a nominal one

    @property
    def default(self) -> str:
        """Its value in a sparse row that leaves it out."""
        return "0" if self.levels is None else self.levels[0]


def is_arff(text: bytes) -> bool:
    return bool(_OPENING.match(text[:_OPENING_BYTES]))


def read_arff(source: str, text: bytes) -> RawCells:
    """The cells, under a row of the attributes' names."""
    check_size(source, text.count(b"\n") - 1, 1)
    lines = [line.strip() for line in text.decode().split("\n")]
    attributes, data_line = _read_header(source, lines)
    check_size(source, len(lines) - data_line, len(attributes))

    grid = grid_from_rows(source, _rows(source, lines, attributes, data_line))
    grid.separator = ","
    grid.declared_levels = {column: each.levels for column, each in enumerate(attributes) if each.levels is not None}
    return grid


def _read_header(source: str, lines: list[str]) -> tuple[list[_Attribute], int]:
    """The attributes, and the number of the line that says @data."""
    attributes: list[_Attribute] = []
    for number, line in enumerate(lines, 1):
        if attributes and line.lower().startswith("@data"):
            return attributes, number
        if line and not line.lower().startswith(_IGNORED):
            attributes.append(_read_attribute(f"{source}, line {number}", line))
    raise InputError(f"{source}: the ARFF file has no @data line. Add one above the rows.")


def _read_attribute(place: str, line: str) -> _Attribute:
    declared = _ATTRIBUTE.fullmatch(line)
    if not declared or not _TYPE.match(declared["type"]):
        raise InputError(
            f"{place}: expected @data, or @attribute with a name and a type "
            "(numeric, real, integer, string, date, or levels in braces)."
        )
    levels = None
    if declared["type"].startswith("{"):
        inside_braces = _tokens(declared["type"])[1:-1]
        levels = _between_commas(inside_braces)
    return _Attribute(_unquote(declared["name"]), levels)


def _rows(
    source: str, lines: list[str], attributes: list[_Attribute], data_line: int
) -> Iterator[tuple[int, list[str]]]:
    yield data_line, [attribute.name for attribute in attributes]
    defaults = [attribute.default for attribute in attributes]
    for number, line in enumerate(lines[data_line:], data_line + 1):
        if line and not line.startswith("%"):
            cells = _split(f"{source}, line {number}", line, defaults)
            yield number, _without_doubled_commas(cells, len(attributes))


def _split(place: str, line: str, defaults: list[str]) -> list[str]:
    if not _NEEDS_TOKENS.search(line):
        return line.split(",")
    tokens = _tokens(line)
    if tokens[0] == "{" and tokens[-1] == "}":
        return _sparse_row(place, tokens[1:-1], defaults)
    if "{" in tokens:
        raise InputError(f"{place}: weights of rows, in braces, are not supported. Remove them.")
    cells = _between_commas(tokens)
    words = [token for token in tokens if token != ","]
    if len(cells) < len(defaults) and len(words) == len(defaults):  # Weka also splits at tabs and spaces
        return [_unquote(word) for word in words]
    return cells


def _sparse_row(place: str, tokens: list[str], defaults: list[str]) -> list[str]:
    """From the tokens inside the braces of a row such as {0 70, 3 malignant}."""
    words = [token for token in tokens if token != ","]
    columns = words[::2]
    values = words[1::2]
    are_columns = all(re.fullmatch("[0-9]{1,9}", column) and int(column) < len(defaults) for column in columns)
    if len(columns) != len(values) or not are_columns:
        raise InputError(f"{place}: a sparse row needs pairs of an attribute's number, from 0, and a value.")
    cells = defaults.copy()
    for column, value in zip(columns, values, strict=True):
        cells[int(column)] = _unquote(value)
    return cells


def _without_doubled_commas(cells: list[str], width: int) -> list[str]:
    """ARFF's missing value is ?, never nothing. So empty cells go, if that makes a long row fit."""
    if len(cells) <= width:
        return cells
    filled = [cell for cell in cells if cell]
    return filled if len(filled) == width else cells


def _tokens(line: str) -> list[str]:
    """Up to any comment."""
    tokens = _TOKEN.findall(line)
    return tokens[: tokens.index("%")] if "%" in tokens else tokens


def _between_commas(tokens: list[str]) -> list[str]:
    values: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            values.append([])
        else:
            values[-1].append(_unquote(token))
    return [" ".join(words) for words in values]


def _unquote(token: str) -> str:
    is_quoted = len(token) >= 2 and token[0] in "'\"" and token[-1] == token[0]
    if not is_quoted:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
