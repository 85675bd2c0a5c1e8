"""Finds the modules of a package, so that adding a file is all that it takes to add a part."""

import importlib
from pathlib import Path
from types import ModuleType


def modules_of(package: ModuleType, containing: str = "") -> list[ModuleType]:
    """Imported, in the order of their names, with those of its sub-packages.

    Reading a file takes far less time than importing it, so `containing` spares the rest.
    """
    folder = Path(package.__path__[0])
    paths = (path for path in sorted(folder.rglob("[a-z]*.py")) if containing.encode() in path.read_bytes())
    names = (".".join(path.relative_to(folder).with_suffix("").parts) for path in paths)
    return [importlib.import_module(f".{name}", package.__name__) for name in names]
