"""What a Python object is, for a trial's id. Its pickle will not do, as that differs from one process to the next."""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from biomedpy.engines.user_modules import OWN_PACKAGE, collect, is_library, version_of

_PICKLE_PROTOCOL = 4


class Fingerprint:
    """Libraries count by their versions, and the user's own code by what it does."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}  # of the libraries that the described objects use
        self.modules: set[ModuleType] = set()  # the user's
        self._seen: dict[int, tuple[int, Any]] = {}  # holding each object keeps its id from being reused

    def describe(self, value: Any) -> Any:
        """As JSON. Stored ids hash it, so its form must never change."""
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
        if id(value) in self._seen:  # its number stands for it, which also ends a cycle
            number, _ = self._seen[id(value)]
            return number
        self._seen[id(value)] = (len(self._seen), value)
        if isinstance(value, type | FunctionType):
            return self._describe_definition(value)
        return [self.describe(type(value)), self.describe(_state(value))]

    def _describe_definition(self, definition: type | FunctionType) -> list[Any]:
        origin = self._origin(definition.__module__ or "__main__")
        parts: Any
        if origin is None:
            parts = _library_parts(definition)
        elif isinstance(definition, type):
            parts = _class_parts(definition)
        else:
            parts = self._function_parts(definition)
        return [definition.__module__, definition.__qualname__, origin, self.describe(parts)]

    def _function_parts(self, function: FunctionType) -> tuple[Any, ...]:
        names = list(_names(function.__code__))
        used_globals = {name: function.__globals__[name] for name in names if name in function.__globals__}
        closure = _closure_values(function)
        parts = (function.__code__, function.__defaults__, function.__kwdefaults__, closure, used_globals)
        reached = _module_attributes(used_globals, set(names)) | self._imported_when_called(function)
        if not reached:
            return parts
        return (*parts, reached)

    def _imported_when_called(self, function: FunctionType) -> dict[str, bytes]:
        """The source of the user's modules that a function imports in its body."""
        sources = {}
        for name in _imported_names(function.__code__):
            collected, libraries = collect(_package_of(name or function.__module__), Path())
            if OWN_PACKAGE in libraries:  # stored ids hash no other library that is imported only here
                self._note_version(OWN_PACKAGE)
            for module, (_, content) in sorted(collected.items()):
                sources[module] = content
        return sources

    def _origin(self, name: str) -> str | None:
        """The digest of a module's file, or None for a library, whose version is noted instead."""
        package = _package_of(name)
        module = sys.modules.get(name)
        if package == "__main__":  # a script's source is left out, since it also holds the exploration
            return ""
        if _is_installed(package, module):
            self._note_version(package)
            return None
        if module is None:
            return ""
        self.modules.add(module)
        file = Path(getattr(module, "__file__", None) or "")
        return self.describe(file.read_bytes()) if file.is_file() else ""

    def _note_version(self, package: str) -> None:
        version = version_of(package)
        if version is not None:
            self.versions[package] = version


def _package_of(module_name: str) -> str:
    return module_name.partition(".")[0]


def _is_installed(package: str, module: Any) -> bool:
    """The user's folder, such as `utils`, may share its name with a package that a library installed."""
    top = sys.modules.get(package)
    file = getattr(module, "__file__", None)
    is_namespace_package = hasattr(top, "__path__") and not getattr(top, "__file__", None)
    if not (file and is_namespace_package):
        return is_library(package, _path_of(top))
    # Such a package spans several folders, and the one that holds this module decides.
    depth = module.__name__.count(".")
    if Path(file).stem == "__init__":
        depth += 1
    return is_library(package, str(Path(file).parents[depth - 1]))


def _path_of(module: Any) -> str | None:
    """Its file, or else its first folder."""
    folders = getattr(module, "__path__", ())
    return getattr(module, "__file__", None) or next(iter(folders), None)


def _library_parts(definition: type | FunctionType) -> tuple[Any, ...] | None:
    """A library's version says what its code does, but not what a factory of functions was given."""
    if isinstance(definition, type) or "<locals>" not in definition.__qualname__:
        return None
    return definition.__defaults__, definition.__kwdefaults__, _closure_values(definition)


def _class_parts(kind: type) -> tuple[Any, ...]:
    """Of the special names only methods count, since Python adds to the others as it goes."""
    members = {name: member for name, member in vars(kind).items() if not name.startswith("__") or callable(member)}
    return kind.__bases__, members


def _is_users_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and not _is_installed(_package_of(value.__name__), value)


def _module_attributes(used_globals: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """What a function may reach as `helpers.scale`. That module's file says nothing of the modules behind it."""
    reached: dict[str, Any] = {}
    waiting = [value for value in used_globals.values() if _is_users_module(value)]
    while waiting:
        module = waiting.pop()
        for name in sorted(names & vars(module).keys()):
            path = f"{module.__name__}.{name}"
            attribute = vars(module)[name]
            if path not in reached and _is_users_module(attribute):
                waiting.append(attribute)
            reached[path] = attribute
    return reached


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


def _closure_values(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it mentions, also in the functions within it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _state(value: Any) -> Any:
    """What tells an instance from others of its class."""
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    wrapped = [getattr(value, name) for name in ("__wrapped__", "fget") if hasattr(value, name)]
    if wrapped:  # a decorated function, or a property
        return wrapped
    try:
        reduced = value.__reduce_ex__(_PICKLE_PROTOCOL)
    except TypeError:  # such as a lock, which has no state to speak of
        return None
    if isinstance(reduced, str):  # the name of a global
        return reduced
    return reduced[:3]  # what makes it, from which arguments, and its state
