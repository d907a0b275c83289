"""An engine's `estimator` and `params`: imported, checked, and packed for workers."""

import difflib
import importlib
import inspect
import json
import math
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from biomedpy._utils.children import ChildDiedError, KeptChild
from biomedpy._utils.hashing import digest
from biomedpy._utils.settings import POSITIVE, Setting
from biomedpy.engines.estimator import PREFIX, EstimatorSpec, construct
from biomedpy.engines.estimator_libraries import has_correction, is_from, lightgbm_parameters
from biomedpy.engines.identity import Fingerprint
from biomedpy.engines.user_modules import Sources, collect, importable, version_of
from biomedpy.errors import InputError, suggest
from biomedpy.exploration.document import Node
from biomedpy.exploration.parameters import read_parameters
from biomedpy.exploration.spaces import Range, Values
from biomedpy.exploration.values import single

_EXAMPLE = "such as sklearn.ensemble.RandomForestClassifier"
_TIME_LIMIT = Setting(None, POSITIVE, "the seconds after which a trial is stopped")
_QUOTED_CHARACTERS = 1000  # of an exception's text
_SLIP_SIMILARITY = 0.85  # from which a word that is no listed parameter is taken for a misspelt one
_CORRECTED = "corrected"  # in the identity of what an earlier release trained wrongly

# Importing these starts no process. Code that needs no others is spared the seconds that a child takes to start.
_TAME_LIBRARIES = {
    *("biomedpy", "catboost", "imblearn", "lightgbm", "numpy", "pandas", "scipy", "sklearn", "xgboost"),
    *("__future__", "collections", "dataclasses", "functools", "itertools", "math", "time", "typing", "warnings"),
}


@dataclass(frozen=True)
class UserCode:
    spec: EstimatorSpec
    identity: str
    objects: dict[tuple[str, str], str]  # the identity of each value that is no JSON, by its setting and its text
    takes_weights: bool

    def identify(self, settings: Mapping[str, Any]) -> str:
        identities = [self.objects[pair] for pair in settings.items() if pair in self.objects]
        if any(name.endswith("decision_function_shape") and value == "ovo" for name, value in settings.items()):
            identities.append(_CORRECTED)
        return digest(self.identity, identities)


class _Request(NamedTuple):
    node: Node  # of `estimator`
    section: Node  # of `params`
    name: str
    is_path: bool
    folder: Path
    parameters: dict[str, Values]
    sources: Sources
    libraries: set[str]


def read_classifier(given: dict[str, Node], label: str, folder: Path) -> tuple[UserCode, dict[str, Values]]:
    """The code, and the settings as the results show them."""
    node = given["estimator"]
    section = given.get("params") or Node(None, "", None)
    parameters = read_parameters(section, f"engines.{label}.params")
    time_limit = single(given.get("time_limit"), f"engines.{label}.time_limit", _TIME_LIMIT)
    is_path = isinstance(node.original, str | None)  # as opposed to an object from Python
    name = node.text(f"engines.{label}.estimator").strip() if is_path else _text(node.original, named=True)
    with _blaming(node, f"{name} cannot be imported"):
        sources, libraries = collect(_package(node, name), folder) if is_path else ({}, set())
    request = _Request(node, section, name, is_path, folder, parameters, sources, libraries)
    if libraries <= _TAME_LIBRARIES or _has_objects(parameters):
        code, settings = _examined(request)
    else:
        code, settings = _examined_in_child(request)
    code = replace(code, spec=replace(code.spec, time_limit=time_limit))
    return code, {"estimator": [name], **settings}


def _has_objects(parameters: dict[str, Values]) -> bool:
    """Those of a Python caller, which only its own process can identify."""
    try:
        json.dumps([values for values in parameters.values() if not isinstance(values, Range)])
    except (TypeError, ValueError):
        return True
    return False


def _examined(request: _Request) -> tuple[UserCode, dict[str, Values]]:
    """This runs the user's code."""
    node, section, name, is_path, folder, parameters, sources, libraries = request
    with importable(sources), redirect_stdout(sys.stderr):
        prototype = _imported(node, name, folder) if is_path else node.original
        takes_weights = _check(prototype, parameters, name, node, section)
        with _blaming(node, f"{name} cannot be sent to workers"):
            settings, objects = _shown(parameters)
            return _packed(prototype, objects, sources, _versions(libraries), takes_weights), settings


def _examined_in_child(request: _Request) -> tuple[UserCode, dict[str, Values]]:
    """Whatever processes the code starts then end with that child."""
    child = KeptChild(__name__)
    try:
        answer = child.call(_examined_or_refused, request)
    except ChildDiedError as death:
        problem = f"{request.name} killed the process that imported it ({death})"
        raise request.node.error(f"{problem}. Mend that in Python.") from None
    finally:
        child.stop()
    if isinstance(answer, InputError):
        raise answer
    return answer


def _examined_or_refused(request: _Request) -> tuple[UserCode, dict[str, Values]] | InputError:
    try:
        return _examined(request)
    except InputError as refusal:
        return refusal


def _packed(
    prototype: Any, objects: dict[tuple[str, str], Any], sources: Sources, versions: dict[str, str], takes_weights: bool
) -> UserCode:
    """`versions` are those of the libraries that the sources import."""
    if not isinstance(prototype, type):
        prototype = construct(prototype, {})  # unfitted
    fingerprints: list[Fingerprint] = []

    def identity_of(value: Any) -> str:
        fingerprint = Fingerprint()
        fingerprints.append(fingerprint)
        return digest(fingerprint.describe(value), fingerprint.versions)

    # Where there are sources, they say all that the prototype is.
    code = {module: content.replace(b"\r\n", b"\n").hex() for module, (_, content) in sources.items()}
    identity = digest(identity_of(None if sources else prototype), code, versions)
    identity = _with_correction(identity, prototype)
    identities = {
        (PREFIX + name, text): _with_correction(identity_of(value), value) for (name, text), value in objects.items()
    }

    all_versions = dict(versions)
    modules: set[ModuleType] = set()
    for fingerprint in fingerprints:
        all_versions |= fingerprint.versions
        modules |= fingerprint.modules
    pickled = _pickled((prototype, objects), modules)
    spec = EstimatorSpec(pickled, tuple(sources.items()), tuple(sorted(all_versions.items())))
    return UserCode(spec, identity, identities, takes_weights)


def _with_correction(identity: str, value: Any) -> str:
    return digest(identity, _CORRECTED) if has_correction(value) else identity


@contextmanager
def _blaming(node: Node, problem: str, remedy: str = "") -> Iterator[None]:
    """The user's code may raise anything."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        reason = " ".join(str(error)[:_QUOTED_CHARACTERS].split()).rstrip(".")
        raise node.error(f"{problem}: {type(error).__name__}: {reason}. {remedy or 'Mend that in Python.'}") from error


def _package(node: Node, name: str) -> str:
    if not re.fullmatch(r"\w+([.:]\w+)+", name):
        raise node.error(f"estimator needs a class's whole import path, {_EXAMPLE}, and not {name}.")
    package = re.split("[.:]", name)[0]
    if package in sys.stdlib_module_names:
        raise node.error(f"{name} is not a classifier: {package} is Python's own module. Name a class {_EXAMPLE}.")
    return package


def _imported(node: Node, name: str, folder: Path) -> Any:
    found: Any = None
    for part in re.split("[.:]", name):
        if found is not None and hasattr(found, part):
            found = getattr(found, part)
            continue
        path = f"{getattr(found, '__name__', '')}.{part}".lstrip(".")
        with _blaming(node, f"{path} cannot be imported", "Mend or install what it needs."):
            try:
                if found is None or hasattr(found, "__path__"):
                    found = importlib.import_module(path)
                    continue
            except ModuleNotFoundError as error:
                if error.name != path:
                    raise
        if found is None:
            raise node.error(
                f"there is no package {part}, and no {part}.py in {folder.resolve()}. Check the spelling, or install "
                f"it, as with `pip install {'imbalanced-learn' if part == 'imblearn' else part}`."
            )
        inside = [module.name for module in pkgutil.iter_modules(getattr(found, "__path__", []))]
        names = [each for each in (*inside, *dir(found)) if not each.startswith("_")]
        raise node.error(f"{path.rpartition('.')[0] or name} has no {part}. {suggest(part, names)}")
    return found


def _is_classifier(thing: Any) -> bool:
    """Of a class, without making one. A user's own may have the methods and lack the base class."""
    from sklearn import base

    kind = thing if isinstance(thing, type) else type(thing)
    if issubclass(kind, base.ClassifierMixin):
        return True
    others = base.RegressorMixin, base.ClusterMixin, base.OutlierMixin, base.DensityMixin
    scores = hasattr(thing, "predict_proba") or hasattr(thing, "decision_function")
    return not issubclass(kind, (*others, ModuleType)) and hasattr(thing, "fit") and scores


def _check(prototype: Any, parameters: dict[str, Values], name: str, node: Node, section: Node) -> bool:
    """Makes the estimator with each listed value and each range's ends. Tells whether it takes rows' weights."""
    if not _is_classifier(prototype):
        raise node.error(f"{name} is not a classifier. Name a classifier's class, {_EXAMPLE}.")
    tried: dict[str, Any] = {
        key: [each.low, each.high] if isinstance(each, Range) else each for key, each in parameters.items()
    }
    first = {key: values[0] for key, values in tried.items()}
    arguments = _named_arguments(prototype) if isinstance(prototype, type) else []
    with _blaming(node, f"{name} cannot be made", "Give what it needs under params, or pass an instance from Python."):
        model = construct(prototype, {key: value for key, value in first.items() if key in arguments})
        listed = model.get_params() if hasattr(model, "get_params") else {}
    for key in tried:
        known = _known_names(model, listed, key) + arguments
        if key not in known:
            raise section.value[key].error(f"{key} is not a parameter of {name}. {suggest(key, known)}")
    for key, values in tried.items():
        for value in values:
            with _blaming(section.value[key], f"{name} refuses {key} = {_text(value)}", "Give another value."):
                _validate(construct(prototype, first | {key: value}), key)
    model = construct(prototype, first)
    if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise node.error(f"{name} has neither predict_proba nor decision_function, and an AUC needs scores. Add one.")
    return "sample_weight" in inspect.signature(model.fit).parameters


def _named_arguments(kind: type) -> list[str]:
    arguments = inspect.signature(kind).parameters.values()
    return [each.name for each in arguments if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def _known_names(model: Any, listed: Mapping[str, Any], key: str) -> list[str]:
    """The listed parameters, and those that the part of the model which `key` names takes without listing them."""
    path, separator, name = key.rpartition("__")
    owner = listed.get(path) if path else model
    if not hasattr(owner, "fit"):
        return list(listed)
    prefix = path + separator
    if is_from("lightgbm", owner):
        unlisted = [spelling for spellings in lightgbm_parameters().values() for spelling in spellings]
    elif is_from("catboost", owner):
        unlisted = [each for kind in type(owner).__mro__[:-1] for each in _named_arguments(kind)]
    elif _takes_any_keyword(type(owner)):
        own = [each.removeprefix(prefix) for each in listed if each.startswith(prefix)] + _named_arguments(type(owner))
        unlisted = [] if difflib.get_close_matches(name, own, cutoff=_SLIP_SIMILARITY) else [name]
    else:
        unlisted = []
    return [*listed, *(prefix + each for each in unlisted)]


def _takes_any_keyword(kind: type) -> bool:
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(kind).parameters.values())


def _validate(model: Any, key: str) -> None:
    """scikit-learn's own check of a value, which `fit` would make."""
    from sklearn.utils._param_validation import validate_parameter_constraints

    path, _, name = key.rpartition("__")
    owner = model.get_params()[path] if path else model
    constraints = getattr(owner, "_parameter_constraints", {})
    if name in constraints:
        validate_parameter_constraints(constraints, {name: getattr(owner, name)}, type(owner).__name__)


def _text(value: Any, named: bool = False) -> str:
    """The same in every process."""
    if named or inspect.isclass(value) or inspect.isroutine(value):
        kind = value if hasattr(value, "__qualname__") else type(value)
        return ".".join([*(part for part in kind.__module__.split(".") if part[0] != "_"), kind.__qualname__])
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))
    return text if len(text) <= 80 else text[:77] + "..."


def _shown(parameters: dict[str, Values]) -> tuple[dict[str, Values], dict[tuple[str, str], Any]]:
    """Each value that is no JSON gives way to a text of its own."""
    objects: dict[tuple[str, str], Any] = {}

    def shown(name: str, value: Any, position: int) -> Any:
        if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
            return value
        text = _text(value)
        if (name, text) in objects:
            text += f" ({position})"
        objects[name, text] = value
        return text

    settings = {}
    for name, values in parameters.items():
        if isinstance(values, list):
            values = [shown(name, value, position) for position, value in enumerate(values, 1)]
        settings[PREFIX + name] = values
    return settings, objects


def _versions(libraries: Iterable[str]) -> dict[str, str]:
    versions = {}
    for package in libraries:
        with suppress(ImportError):  # then the user's module does without it
            version = version_of(package)
            if version is not None:
                versions[package] = version
    return versions


def _pickled(value: Any, modules: set[ModuleType]) -> bytes:
    """The user's own classes and functions travel by value, as a worker may have no way to import them."""
    with ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)
