"""Hands a class that has no file, such as one from a notebook, to the agent's process."""

import hashlib
import inspect
import sys
from contextlib import suppress
from io import BytesIO
from typing import Any

import cloudpickle
from msgspec import Meta, Struct, structs

from recommenders.sources import rebuild_meta, rebuild_struct
from runner.errors import InputError

META_FIELDS = (
    "gt",
    "ge",
    "lt",
    "le",
    "multiple_of",
    "pattern",
    "min_length",
    "max_length",
    "description",
    "extra",
)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle cannot pickle msgspec's `Meta`, or a `Struct` class by value, and a `Config` has both."""

    by_value_modules: set[str]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Meta):
            return rebuild_meta, ({name: getattr(value, name) for name in META_FIELDS},)
        if (
            isinstance(value, type)
            and issubclass(value, Struct)
            and value.__module__ in self.by_value_modules
        ):
            own = inspect.get_annotations(value)
            fields = [
                (field.name, field.type, field.default, field.default_factory)
                for field in structs.fields(value)
                if field.name in own
            ]
            methods = {
                name: member
                for name, member in vars(value).items()
                if inspect.isfunction(member) or isinstance(member, property)
            }
            return rebuild_struct, (value.__name__, value.__bases__, fields, methods)
        return super().reducer_override(value)


def pickle_class(recommender: type) -> bytes:
    """The class is pickled by value, since the agent's process may be unable to import its module."""
    module = sys.modules[recommender.__module__]
    cloudpickle.register_pickle_by_value(module)
    try:
        with BytesIO() as file:
            pickler = _Pickler(file)
            pickler.by_value_modules = {"__main__", module.__name__}
            pickler.dump(recommender)
            return file.getvalue()
    except Exception as error:
        raise InputError(
            f"{recommender.__name__} cannot be sent to another process ({error}): "
            "put it in a file, or set in_process=True."
        ) from None
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def hash_source(recommender: type) -> str:
    """Return the SHA-256 of the class's source. In a notebook, only its methods' source can be found."""
    with suppress(OSError, TypeError):
        return hashlib.sha256(inspect.getsource(recommender).encode()).hexdigest()
    digest = hashlib.sha256()
    for method in filter(inspect.isfunction, vars(recommender).values()):
        try:
            digest.update(inspect.getsource(method).encode())
        except OSError:
            digest.update(method.__code__.co_code)
    return digest.hexdigest()
