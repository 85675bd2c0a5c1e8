"""In the worker: the code behind a studio's checks, and whether it can know more than files tell it."""

import ast
import functools
import sys
from collections.abc import Iterable
from dataclasses import field
from pathlib import Path

from ...core.lazy_dataclass import dataclass

_HARMLESS_MODULES = {
    *("sceneproof", "bpy", "bmesh", "mathutils", "numpy", "scipy", "yaml", "__future__", "abc", "bisect"),
    *("cmath", "collections", "configparser", "contextlib", "copy", "csv", "dataclasses", "decimal"),
    *("difflib", "enum", "fnmatch", "fractions", "functools", "glob", "hashlib", "heapq", "io", "itertools"),
    *("json", "logging", "math", "operator", "os", "pathlib", "re", "statistics", "string", "struct", "sys"),
    *("textwrap", "tomllib", "typing", "unicodedata"),
}
_OTHER_SOURCES = {
    *("environ", "getenv", "expandvars", "expanduser", "home", "getlogin", "getuid", "uname", "argv"),
    *("system", "popen", "spawnl", "spawnv", "exec", "eval", "__import__", "ops", "random", "urandom"),
    *("stat", "lstat", "access", "getmtime", "getctime", "datetime64", "owner", "readlink", "is_symlink"),
}
"""What even harmless modules offer: the environment, programs, chance, and dates and rights of files."""
_PLACES = {"filepath", "abspath", "cwd", "getcwd"}


@dataclass
class StudioCode:
    helpers: set[Path] = field(default_factory=set)
    """Modules and packages, wherever they lie."""
    reads_only_files: bool = True
    """False if it may also ask the clock, a database or anything else that is not known to be harmless."""
    knows_its_place: bool = False


def studio_code(folders: Iterable[Path]) -> StudioCode:
    """After the checks have run, so that all which they import is loaded."""
    code, seen = StudioCode(), set(_HARMLESS_MODULES)
    files = [file for folder in folders for file in folder.glob("[!_.]*.py")]
    for file in files:
        imports, names = _read(file.read_bytes())
        code.reads_only_files &= names.isdisjoint(_OTHER_SOURCES)
        # Blender reads such a file unheard, and the check may remove it again.
        code.reads_only_files &= not ("bpy" in imports and "load" in names)
        code.knows_its_place |= not names.isdisjoint(_PLACES)
        for name in imports - seen:
            seen.add(name)
            modules = [module for key, module in [*sys.modules.items()] if key.partition(".")[0] == name]
            paths = [Path(path) for module in modules if (path := getattr(module, "__file__", None))]
            if name in sys.stdlib_module_names or not paths or any(path.suffix != ".py" for path in paths):
                code.reads_only_files = False
            else:
                code.helpers.update(paths, map(Path, getattr(sys.modules.get(name), "__path__", ())))
                files += paths
    return code


@functools.cache
def _read(source: bytes) -> tuple[set[str], set[str]]:
    """The packages that it imports, and every name that it uses."""
    imports, names = set[str](), set[str]()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imports.update(alias.name.partition(".")[0] for alias in node.names)
            names.update(part for alias in node.names for part in alias.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            imports.update([] if node.level else [str(node.module).partition(".")[0]])
            names.update(str(node.module).split("."), (alias.name for alias in node.names))
        elif isinstance(node, ast.Name | ast.Attribute):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
    return imports, names
