"""Paths as Blender itself resolves them."""

import os
import re
from pathlib import Path
from typing import Any

import bpy

from ...core.io.toml_file import absolute


def blender_path(path: str, library: Any = None) -> Path:
    """The file that Blender reads for a path in the open file, or in one of its libraries.

    Blender takes ".." out of the text. `bpy.path.abspath` leaves it to the system, which follows links first.
    """
    if path.startswith("\\\\"):
        # A network share.
        return absolute(Path(path[:2] + path[2:].replace("\\", "/")))
    is_relative, path = path.startswith("//"), path.replace("\\", "/")
    if is_relative:
        owner = blender_path(library.filepath) if library else bpy.data.filepath
        path = f"{Path(owner).parent}/{path[2:]}" if owner else path[2:]
    elif os.name != "nt":
        # Blender reads C:/maps as /c/maps.
        path = re.sub(r"^([A-Za-z]):(?=/)", lambda drive: f"/{drive[1].lower()}", path)
    return absolute(Path(path))
