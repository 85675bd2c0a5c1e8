"""The files without which a glTF or an OBJ is not whole. Their importers shrug, or name no file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

_MATERIAL_LIBRARY = re.compile(rb"^\s*mtllib\s+(.+?)\s*$")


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


def material_libraries(path: Path, most_bytes: int = -1) -> Iterator[Path]:
    """Of an OBJ. They need not exist."""
    yield path.with_suffix(".mtl")
    with path.open("rb") as stream:
        lines = stream if most_bytes < 0 else stream.read(most_bytes).splitlines()
        for found in filter(None, map(_MATERIAL_LIBRARY.match, lines)):
            yield path.parent / found[1].decode(errors="surrogateescape").strip('"').replace("\\", "/")
