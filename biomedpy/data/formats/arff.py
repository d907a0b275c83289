"""Weka's and KEEL's ARFF, dense or sparse. SciPy's reader has no strings, and fails on stray spaces and commas."""

import re
from collections.abc import Iterator

from biomedpy.data.formats.limits import check_size
from biomedpy.data.formats.raw_cells import RawCells, collect
from biomedpy.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"""{_QUOTED}|[,%{{}}]|[^\s,%{{}}]+""")
_NEEDS_TOKENS = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(text: bytes) -> bool:
    return bool(re.match(rb"(?i)(\s|%.*)*+@(relation|attribute)", text[:1_000_000]))


def read_arff(source: str, text: bytes) -> RawCells:
    """The cells, under a row of the attributes' names."""
    check_size(source, text.count(b"\n") - 1, 1)
    lines = text.decode().split("\n")
    names: list[str] = []
    zeros: list[str] = []  # what a sparse row leaves out
    nominal: dict[int, list[str]] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lower().startswith("@data") and names:
            break
        if not line or line.lower().startswith(("%", "@relation", "@input", "@output")):
            continue
        attribute = _ATTRIBUTE.fullmatch(line)
        if not attribute or not re.match(r"\{|numeric|real|integer|string|date", attribute[2], re.IGNORECASE):
            raise InputError(
                f"{source}, line {number}: expected @data, or @attribute with a name and a type "
                "(numeric, real, integer, string, date, or levels in braces)."
            )
        if attribute[2].startswith("{"):
            nominal[len(names)] = _values(_tokens(attribute[2])[1:-1])
        zeros.append(nominal[len(names)][0] if len(names) in nominal else "0")
        names.append(_unquote(attribute[1]))
    else:
        raise InputError(f"{source}: the ARFF file has no @data line. Add one above the rows.")
    check_size(source, len(lines) - number, len(names))

    def rows() -> Iterator[tuple[int, list[str]]]:
        yield number, names
        for place, line in enumerate(map(str.strip, lines[number:]), number + 1):
            if line and not line.startswith("%"):
                yield place, _row(f"{source}, line {place}", line, zeros)

    grid = collect(source, rows())
    grid.separator, grid.declared = ",", nominal
    return grid


def _row(place: str, line: str, zeros: list[str]) -> list[str]:
    if not _NEEDS_TOKENS.search(line):
        cells = line.split(",")
    elif (tokens := _tokens(line))[0] == "{" and tokens[-1] == "}":
        cells, pairs = zeros.copy(), [token for token in tokens[1:-1] if token != ","]
        if len(pairs) % 2 or not all(re.fullmatch("[0-9]{1,9}", at) and int(at) < len(cells) for at in pairs[::2]):
            raise InputError(f"{place}: a sparse row needs pairs of an attribute's number, from 0, and a value.")
        for at, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[int(at)] = _unquote(value)
    elif "{" in tokens:
        raise InputError(f"{place}: weights of rows, in braces, are not supported. Remove them.")
    elif len(words := [token for token in tokens if token != ","]) == len(zeros) > len(_values(tokens)):
        cells = [_unquote(word) for word in words]  # Weka also splits at tabs and spaces
    else:
        cells = _values(tokens)
    if len(cells) > len(zeros) and len(spelled := [cell for cell in cells if cell]) == len(zeros):
        return spelled  # a doubled comma: ARFF's missing value is ?, never nothing
    return cells


def _tokens(line: str) -> list[str]:
    tokens = _TOKEN.findall(line)
    return tokens[: tokens.index("%")] if "%" in tokens else tokens


def _values(tokens: list[str]) -> list[str]:
    values: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            values.append([])
        else:
            values[-1].append(_unquote(token))
    return [" ".join(words) for words in values]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
