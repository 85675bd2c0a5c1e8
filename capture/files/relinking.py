"""Reads and rewrites the paths by which an exported file names its companions."""

import json
import os
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from .blender_paths import relative_path
from .usd_layers import load_pxr

Relink = Callable[[str], str]

_USD = (".usd", ".usda", ".usdc")
_NAMING_SUFFIXES = (".gltf", ".glb", ".obj", ".mtl", ".fbx", *_USD)
_WAVEFRONT_PATH = re.compile(rb"(?m)^((?:mtllib|map_\w+)(?: -[os] \S+ \S+ \S+| -bm \S+)* )([^\r\n]+)")
_FBX_PATHS = (b"FileName", b"Filename", b"RelativeFilename")
_FBX_NUMBERS = {"Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32", "D": "float64"}
_FBX_TYPES = _FBX_NUMBERS | {"B": "bool", "C": "char", "R": "bytes", "S": "string", "c": "byte_array"}


def relinked(path: Path, relink: Relink, spare: Path) -> bytes:
    """The content of a file from Blender's exporters, with other paths. `spare` may be written to."""
    suffix = path.suffix.lower()
    if suffix == ".gltf":
        document = json.loads(path.read_bytes())
        for item in (*document.get("buffers", ()), *document.get("images", ())):
            if not item.get("uri", "data:").startswith("data:"):
                item["uri"] = quote(relink(unquote(item["uri"])))
        return f"{json.dumps(document, indent=1)}\n".encode()
    if suffix in (".obj", ".mtl"):
        return _WAVEFRONT_PATH.sub(lambda m: m[1] + os.fsencode(relink(os.fsdecode(m[2]))), path.read_bytes())
    if suffix == ".fbx":
        from io_scene_fbx import encode_bin, parse_fbx  # type: ignore[import-not-found]

        root, version = parse_fbx.parse(str(path))
        encode_bin.write(str(spare), _fbx_element(root, relink), version)
        return spare.read_bytes()
    if suffix in _USD and (pxr := load_pxr()):
        layer = pxr.Sdf.Layer.OpenAsAnonymous(str(path))
        pxr.UsdUtils.ModifyAssetPaths(layer, lambda name: name and relink(name))
        layer.Export(str(spare := spare.with_suffix(suffix)))
        return spare.read_bytes()
    return path.read_bytes()


def _fbx_element(parsed: Any, relink: Relink) -> Any:
    from io_scene_fbx import encode_bin

    element, values = encode_bin.FBXElem(parsed.id), list(parsed.props)
    is_path = parsed.id in _FBX_PATHS or (parsed.id == b"P" and values[0] == b"Path")
    if is_path and values[-1]:
        values[-1] = os.fsencode(relink(os.fsdecode(values[-1])))
    for kind, value in zip(map(chr, parsed.props_type), values, strict=True):
        name = _FBX_TYPES.get(kind) or f"{_FBX_TYPES[kind.upper()]}_array"
        getattr(element, f"add_{name}")(value)
    element.elems += [_fbx_element(child, relink) for child in parsed.elems]
    return element


def can_name_files(model: Path) -> bool:
    return model.suffix.lower() in _NAMING_SUFFIXES and model.is_file()


def names(model: Path, file: Path) -> bool:
    """Whether a file from any program may name another. In doubt it does."""
    if not can_name_files(model):
        return False
    try:
        content = model.read_bytes()
    except OSError:
        return True
    text = content.decode(errors="surrogateescape")
    if content.startswith(b"PXR-USDC"):
        # Its strings are compressed.
        if not (pxr := load_pxr()):
            return True
        try:
            text = "\n".join(chain(*pxr.UsdUtils.ExtractExternalReferences(str(model))))
        except pxr.Tf.ErrorException:
            return True
    relative = relative_path(file, model.parent)
    spellings: tuple[str, ...] = (
        relative,
        quote(os.fsencode(relative)),
        json.dumps(relative)[1:-1],
        file.as_posix(),
    )
    spellings += tuple(map(udim_pattern, spellings))
    text = text.replace("\\", "/").casefold()
    wanted = {spelling.replace("\\", "/").casefold() for spelling in spellings}
    return any(s in text and re.search(rf"(?<![\w./-])(\./)?{re.escape(s)}", text) for s in wanted)


def udim_pattern(tile: str) -> str:
    """How a model names the set of tiles that this file may belong to."""
    return re.sub(r"(?<!\d)1\d{3}(?=\.\w+$)", "<UDIM>", tile)
