"""The files without which a glTF or an OBJ is not whole. Their importers shrug, or name no file."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from .text_formats import statements

_TEXTURE_LINE = re.compile(rb"(?m)^[ \t]*(?:map_\w+|bump|refl)([ \t].*\S)")


def gltf_buffers(path: Path) -> list[tuple[Path, int]]:
    """Each with the size that it should have. What is malformed is left for the importer to name."""
    try:
        with path.open("rb") as stream:
            head = stream.read(20)
            is_binary = head.startswith(b"glTF")
            text = stream.read(int.from_bytes(head[12:16], "little")) if is_binary else head + stream.read()
        return [
            (path.parent / unquote(buffer["uri"]).replace("\\", "/"), int(buffer["byteLength"]))
            for buffer in json.loads(text)["buffers"]
            if not buffer.get("uri", "data:").startswith("data:")
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return []


def material_libraries(path: Path) -> list[Path]:
    """Of an OBJ: those that it names, and last the one that Blender tries anyway. They need not exist."""
    names = (name.strip('"').replace("\\", "/") for name in statements(path, "mtllib"))
    return [*(path.parent / name for name in names), path.with_suffix(".mtl")]


def has_lost_texture(library: Path) -> bool:
    """Whether a .mtl names one that is not at that path. Blender then tries other names and places."""
    for line in _TEXTURE_LINE.findall(library.read_bytes()):
        text = os.fsdecode(line).replace("\\", "/").replace('"', "")
        # Options come before the name, which may hold spaces.
        if not any(os.path.isfile(library.parent / text[gap.end() :]) for gap in re.finditer(r"\s+", text)):  # noqa: PTH113
            return True
    return False
