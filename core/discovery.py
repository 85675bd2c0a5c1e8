"""Finds the modules of a package, so that adding a file is all that it takes to add a part."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: ModuleType) -> list[ModuleType]:
    """Imported, in the order of their names, with those of its sub-packages."""
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(module.name) for module in found]
