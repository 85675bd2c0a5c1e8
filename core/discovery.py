"""Finds the modules of a package, so that adding a file is all that it takes to add a part."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: ModuleType) -> list[ModuleType]:
    """Imported, in the order of their names, with those of the sub-packages that do not set IS_LIBRARY."""
    found = []
    for _, name, is_package in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f".{name}", package.__name__)
        if not getattr(module, "IS_LIBRARY", False):
            found += modules_of(module) if is_package else [module]
    return found
