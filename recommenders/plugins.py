"""Finds the algorithms, readers, scenarios and backends that a package's modules define."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


def list_plugins(package: str) -> list[str]:
    """Return the names of the package's public modules, without importing them."""
    modules = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def load_plugin(package: str, name: str) -> ModuleType:
    return import_module(f"{package}.{name}")


def find_subclasses(module: ModuleType, base: type[T]) -> list[type[T]]:
    """Return the direct and indirect subclasses of `base` that `module` defines, and does not just import."""
    return [
        member
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, base) and member.__module__ == module.__name__
    ]


def load_named_subclasses(package: str, base: type[T]) -> dict[str, type[T]]:
    """Return the subclasses of `base` in the package that set a `name` of their own, by that name."""
    return {
        vars(subclass)["name"]: subclass
        for module_name in list_plugins(package)
        for subclass in find_subclasses(load_plugin(package, module_name), base)
        if "name" in vars(subclass)
    }
