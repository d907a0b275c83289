"""What a Python object is, for a trial's id. Its pickle will not do, as that differs from one session to the next."""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from biomedpy.engines.user_modules import collect, is_library, version_of


class Fingerprint:
    """Libraries count by their versions, and the user's own code by what it does."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self.modules: set[ModuleType] = set()  # the user's
        self._seen: dict[int, tuple[int, Any]] = {}  # holding each object keeps its id from being reused

    def describe(self, value: Any) -> Any:
        """As JSON."""
        if isinstance(value, str | int | float | complex | None):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, list | tuple):
            return [type(value).__name__, *map(self.describe, value)]
        if isinstance(value, set | frozenset):
            return sorted(str(self.describe(item)) for item in value)
        if isinstance(value, Mapping):
            return [self.describe(pair) for pair in value.items()]
        if isinstance(value, ModuleType):
            return [value.__name__, self._origin(value.__name__)]
        if isinstance(value, CodeType):
            return self.describe((value.co_code, value.co_consts, value.co_names))
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if not isinstance(value, type | FunctionType):
            return [self.describe(type(value)), self.describe(_state(value))]
        origin = self._origin(value.__module__ or "__main__")
        return [value.__module__, value.__qualname__, origin, self.describe(_parts(value, origin is None))]

    def _origin(self, name: str) -> str | None:
        """None for a library. A script's source is left out, since it also holds the exploration."""
        package, module = name.partition(".")[0], sys.modules.get(name)
        if package != "__main__" and _is_installed(package, module):
            if (version := version_of(package)) is not None:
                self.versions[package] = version
            return None
        if package == "__main__" or module is None:
            return ""
        self.modules.add(module)
        file = Path(getattr(module, "__file__", None) or "")
        return self.describe(file.read_bytes()) if file.is_file() else ""


def _is_installed(package: str, module: Any) -> bool:
    """The user's folder, such as `utils`, may share its name with a package that a library installed."""
    top, file = sys.modules.get(package), getattr(module, "__file__", None)
    if file and not getattr(top, "__file__", None) and hasattr(top, "__path__"):
        depth = module.__name__.count(".") + (Path(file).stem == "__init__")
        return is_library(package, str(Path(file).parents[depth - 1]))
    return is_library(package, _path(top))


def _path(module: Any) -> str | None:
    return getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)


def _parts(value: type | FunctionType, of_library: bool) -> Any:
    if of_library:  # its version says what the code does, but not what a factory was given
        if isinstance(value, type) or "<locals>" not in value.__qualname__:
            return None
        return value.__defaults__, value.__kwdefaults__, _cells(value)
    if isinstance(value, type):
        members = vars(value).items()  # Python adds to the special names as it goes
        return value.__bases__, {name: each for name, each in members if name[:2] != "__" or callable(each)}
    used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
    parts = value.__code__, value.__defaults__, value.__kwdefaults__, _cells(value), used
    reached = _module_attributes(used, set(_names(value.__code__))) | _imported_when_called(value)
    return (*parts, reached) if reached else parts


def _is_users(value: Any) -> bool:
    return isinstance(value, ModuleType) and not _is_installed(value.__name__.partition(".")[0], value)


def _module_attributes(used: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """What a function may reach as `helpers.scale`. That module's file says nothing of the modules behind it."""
    reached: dict[str, Any] = {}
    waiting = [value for value in used.values() if _is_users(value)]
    while waiting:
        module = waiting.pop()
        for name in sorted(names & vars(module).keys()):
            path, attribute = f"{module.__name__}.{name}", vars(module)[name]
            if path not in reached and _is_users(attribute):
                waiting.append(attribute)
            reached[path] = attribute
    return reached


def _imported_when_called(function: FunctionType) -> dict[str, bytes]:
    """The source of the user's modules that a function imports in its body."""
    sources = {}
    for name in _imported_names(function.__code__):
        package = name.partition(".")[0] or function.__module__.partition(".")[0]
        for module, (_, content) in sorted(collect(package, Path())[0].items()):
            sources[module] = content
    return sources


def _imported_names(code: CodeType) -> Iterator[str]:
    """A relative import gives an empty name."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for position, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            level = instructions[position - 2].argval  # the level and the list of names are loaded just before
            yield "" if level else instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imported_names(constant)


def _cells(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))


def _state(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if wrapped := [getattr(value, name) for name in ("__wrapped__", "fget") if hasattr(value, name)]:
        return wrapped
    with suppress(TypeError):  # such as a lock, which has no state to speak of
        reduced = value.__reduce_ex__(4)
        return reduced if isinstance(reduced, str) else reduced[:3]
