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
OWN_PACKAGE = "biomedpy"  # a library wherever it lies, as an editable install leaves it in its source tree
_UNVERSIONED = {"numpy", "pandas", "scipy"}  # as for the built-in engines


def is_library(package: str, path: str | None) -> bool:
    """Whether a top-level module, found at `path`, was installed and so has a version."""
    if package in sys.stdlib_module_names or package in _UNVERSIONED or package == OWN_PACKAGE:
        return True
    if path is None:
        return False
    folder = Path(path).parent  # the one on Python's path
    if Path(path).stem == "__init__":
        folder = folder.parent
    if "site-packages" in folder.parts or "dist-packages" in folder.parts:
        return True
    return any(folder.glob(f"{package}-*.dist-info"))


@cache
def version_of(package: str) -> str | None:
    """None where it is no part of a trial's id. It raises whatever importing the package does."""
    if package in sys.stdlib_module_names or package in _UNVERSIONED:
        return None
    version = getattr(importlib.import_module(package), "__version__", None)
    if isinstance(version, str):
        return version
    distributions = importlib.metadata.packages_distributions().get(package, ())
    return ", ".join(importlib.metadata.version(distribution) for distribution in distributions)


def collect(package: str, folder: Path) -> tuple[Sources, set[str]]:
    """The user's modules that importing `package` may reach, from `folder` or Python's path, and the libraries."""
    importlib.invalidate_caches()
    sources: Sources = {}
    libraries = set()
    source_bytes = 0
    waiting = [package]
    seen = {package}
    while waiting:
        name = waiting.pop()
        spec = _find(name, folder)
        if spec is None:
            continue
        roots = list(spec.submodule_search_locations or ())  # a package's folders
        if is_library(name, spec.origin or next(iter(roots), None)):
            libraries.add(name)
            continue
        for module, path in _files(name, spec.origin, roots):
            content = path.read_bytes() if path.exists() else b""
            sources[module] = (str(path), content)
            source_bytes += len(content)
            if source_bytes > MAX_SOURCE_BYTES:
                raise ImportError(f"its modules exceed {MAX_SOURCE_BYTES // 10**6} MB, so install {name} as a package")
            unseen = _imported_packages(content) - seen
            waiting.extend(unseen)
            seen.update(unseen)
    return sources, libraries


def _find(name: str, folder: Path) -> importlib.machinery.ModuleSpec | None:
    """A module in the folder comes before Python's path, but for Python's own modules."""
    in_folder = None
    if name not in sys.stdlib_module_names:
        in_folder = importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    if in_folder is None or in_folder.origin is None:  # a mere folder yields to a package, as on Python's path
        with suppress(ValueError):  # for __main__
            return importlib.util.find_spec(name) or in_folder
    return in_folder


def _files(name: str, origin: str | None, roots: list[str]) -> Iterator[tuple[str, Path]]:
    """The name and the path of a lone module, or of every module in a package."""
    if not roots and origin and origin.endswith(".py"):
        yield name, Path(origin)
    for root in map(Path, roots):
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root).with_suffix("").parts
            if not all(part.isidentifier() for part in parts):
                continue
            for depth in range(len(parts)):  # its packages, which need have no __init__.py
                yield ".".join([name, *parts[:depth]]), root.joinpath(*parts[:depth], "__init__.py")
            if parts[-1] != "__init__":
                yield ".".join([name, *parts]), path


def _imported_packages(source: bytes) -> set[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # importing it will say where
        return set()
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """It keeps no bytecode, which would miss an edit made within the same second."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.util.spec_from_loader(name, self) if name in self._sources else None

    def get_filename(self, name: str) -> str:
        path, _ = self._sources[name]
        return path

    def get_data(self, path: str) -> bytes:
        if not path.endswith(".py"):  # a package's data file
            return Path(path).read_bytes()
        contents = dict(self._sources.values())
        return contents.get(path, b"")


@contextmanager
def importable(sources: Sources) -> Iterator[None]:
    """Within it, importing one of these modules runs this source. Afterwards, imports are as they were."""
    earlier = {name: sys.modules.pop(name) for name in sources if name in sys.modules}
    importer = _Importer(sources)
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        for name in sources:
            sys.modules.pop(name, None)
        sys.modules.update(earlier)


class _PathEntry(str):
    """Takes the sources to a new interpreter, as multiprocessing and joblib send it a pickle of Python's path."""

    def __reduce__(self) -> tuple[Any, ...]:
        return keep_importable, (_kept_sources,)


_kept_sources: Sources = {}
_PATH_ENTRY = _PathEntry("<the estimators' modules>")


def keep_importable(sources: Sources) -> str:
    """For the rest of this process's life, and in the processes that it starts. It gives their entry in the path.

    A module that estimators share is imported once, since pickle refuses the functions of an earlier import.
    """
    if sources and not _kept_sources:
        sys.meta_path.insert(0, _Importer(_kept_sources))
        sys.path.append(_PATH_ENTRY)
    is_edited = any(_kept_sources.get(name, source) != source for name, source in sources.items())
    for name in sources:
        if is_edited or name not in _kept_sources:
            sys.modules.pop(name, None)
    _kept_sources.update(sources)
    return _PATH_ENTRY
