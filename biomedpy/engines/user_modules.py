"""A user's own modules, as source. What is hashed is what runs, here and on workers that share no disk with us."""

import ast
import importlib.abc
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

Sources = dict[str, tuple[str, bytes]]  # each module's path and content

MAX_SOURCE_BYTES = 20_000_000
_UNVERSIONED = {"biomedpy", "numpy", "pandas", "scipy"}  # as for the built-in engines


def is_library(package: str, path: str | None) -> bool:
    """Whether a top-level module, found at `path`, was installed and so has a version."""
    if package in sys.stdlib_module_names or package in _UNVERSIONED:
        return True
    if path is None:
        return False
    beside = Path(path).parents[Path(path).stem == "__init__"]
    return bool({"site-packages", "dist-packages"} & {*beside.parts} or any(beside.glob(f"{package}-*.dist-info")))


@cache
def version_of(package: str) -> str | None:
    """None where it is no part of a trial's id. It raises whatever importing the package does."""
    if package in sys.stdlib_module_names or package in _UNVERSIONED:
        return None
    if isinstance(version := getattr(importlib.import_module(package), "__version__", None), str):
        return version
    return ", ".join(map(importlib.metadata.version, importlib.metadata.packages_distributions().get(package, ())))


def collect(package: str, folder: Path) -> tuple[Sources, set[str]]:
    """The user's modules that importing `package` may reach, from `folder` or Python's path, and the libraries."""
    importlib.invalidate_caches()
    sources: Sources = {}
    libraries, waiting, seen, size = set(), [package], {package}, 0
    while waiting:
        if (spec := _find(name := waiting.pop(), folder)) is None:
            continue
        roots = [Path(root) for root in spec.submodule_search_locations or ()]
        if is_library(name, spec.origin or (str(roots[0]) if roots else None)):
            libraries.add(name)
            continue
        for module, path in _files(name, spec.origin, roots):
            sources[module] = str(path), path.read_bytes() if path.exists() else b""
            if (size := size + len(sources[module][1])) > MAX_SOURCE_BYTES:
                raise ImportError(f"its modules exceed {MAX_SOURCE_BYTES // 10**6} MB, so install {name} as a package")
            waiting += (new := _imports(sources[module][1]) - seen)
            seen |= new
    return sources, libraries


def _find(name: str, folder: Path) -> importlib.machinery.ModuleSpec | None:
    beside = None if name in sys.stdlib_module_names else importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    if beside is None or beside.origin is None:  # a mere folder yields to a package, as on Python's path
        with suppress(ValueError):  # for __main__
            return importlib.util.find_spec(name) or beside
    return beside


def _files(name: str, origin: str | None, roots: list[Path]) -> Iterator[tuple[str, Path]]:
    if not roots and origin and origin.endswith(".py"):
        yield name, Path(origin)
    for root in roots:
        for path in sorted(root.rglob("*.py")):
            if all(map(str.isidentifier, parts := path.relative_to(root).with_suffix("").parts)):
                for depth in range(len(parts)):  # its packages, which need have no __init__.py
                    yield ".".join([name, *parts[:depth]]), root.joinpath(*parts[:depth], "__init__.py")
                if parts[-1] != "__init__":
                    yield ".".join([name, *parts]), path


def _imports(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # importing it will say where
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names}


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """It keeps no bytecode, which would miss an edit made within the same second."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in self._sources else None

    def get_filename(self, name: str) -> str:
        return self._sources[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(self._sources.values()).get(path) or b"" if path.endswith(".py") else Path(path).read_bytes()


@contextmanager
def importable(sources: Sources) -> Iterator[None]:
    """Within it, importing one of these modules runs this source. Afterwards, imports are as they were."""
    earlier = {name: sys.modules.pop(name) for name in sources if name in sys.modules}
    sys.meta_path.insert(0, importer := _Importer(sources))
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        for name in sources:
            sys.modules.pop(name, None)
        sys.modules.update(earlier)
