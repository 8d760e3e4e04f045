"""Loads a user's own `Recommender` from a file. This runs the file, so a portal never calls it."""

import hashlib
import importlib.util
import inspect
import pickle
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from recommenders.base import BaseConfig, Recommender
from recommenders.errors import InputError
from recommenders.plugins import find_subclasses

PICKLE_SUFFIX = ".pickle"
_PACKAGE_DIRECTORY = str(Path(__file__).parent)


def load_class(path: Path, class_name: str = "") -> type[Recommender]:
    """Return the class of that name in the file, or else the only `Recommender` that the file defines."""
    if path.suffix == PICKLE_SUFFIX:
        return validate_class(pickle.loads(path.read_bytes()))
    module = _import_file(path)
    if class_name and hasattr(module, class_name):
        return validate_class(getattr(module, class_name))
    defined = find_subclasses(module, Recommender)  # type: ignore[type-abstract]
    classes = [candidate for candidate in defined if not inspect.isabstract(candidate)] or defined
    if len(classes) == 1 and not class_name:
        return validate_class(classes[0])
    if not classes:
        raise InputError(f"{path.name} defines no subclass of newsarena.Recommender: add one.")
    choices = " or ".join(f"{path.name}:{candidate.__name__}" for candidate in classes)
    problem = f"has no class {class_name}" if class_name else "defines several recommenders"
    raise InputError(f"{path.name} {problem}: give {choices}.")


def validate_class(candidate: object) -> type[Recommender]:
    if not (isinstance(candidate, type) and issubclass(candidate, Recommender)):
        raise InputError(f"{candidate!r:.80} is not a subclass of newsarena.Recommender.")
    if inspect.isabstract(candidate):
        missing = ", ".join(sorted(candidate.__abstractmethods__))
        raise InputError(f"{candidate.__name__} has no method {missing}: define it.")
    if not issubclass(candidate.Config, BaseConfig):
        raise InputError(f"{candidate.__name__}.Config must be a subclass of newsarena.BaseConfig.")
    return candidate


def rebuild_meta(constraints: dict[str, Any]) -> msgspec.Meta:
    """Called when a class is unpickled, as is `rebuild_struct`."""
    return msgspec.Meta(**constraints)


def rebuild_struct(name: str, bases: tuple[type, ...], fields: list[Any], methods: dict[str, Any]) -> type:
    specs = [
        (
            key,
            type_,
            msgspec.field(default=default)
            if factory is msgspec.NODEFAULT
            else msgspec.field(default_factory=factory),
        )
        for key, type_, default, factory in fields
    ]
    return msgspec.defstruct(name, specs, bases=bases, namespace=methods)


def format_traceback(error: BaseException, caller_file: str = "") -> str:
    """Return the traceback without the leading frames of this package, of importlib and of `caller_file`."""
    frames = error.__traceback__
    own_prefixes = (_PACKAGE_DIRECTORY, "<frozen importlib", caller_file or _PACKAGE_DIRECTORY)
    while frames and frames.tb_frame.f_code.co_filename.startswith(own_prefixes):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _import_file(path: Path) -> ModuleType:
    """The file may import modules beside it. Every call imports them again, so that edits take effect."""
    name = f"_agent_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    known_names, directory = set(sys.modules), str(path.parent)
    sys.path[:] = [directory, *(entry for entry in sys.path if entry != directory)]
    try:
        # Cached bytecode is checked by the second, and would hide an edit made within the same one.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise InputError(f"{path.name} could not be imported.\n{format_traceback(error).rstrip()}") from None
    finally:
        # Two agents may each have a module of the same name, such as `model`.
        for imported in set(sys.modules) - known_names:
            sibling = path.parent / imported.partition(".")[0]
            if str(getattr(sys.modules[imported], "__file__", "")).startswith(
                (f"{sibling}.py", f"{sibling}/")
            ):
                del sys.modules[imported]
    return module
