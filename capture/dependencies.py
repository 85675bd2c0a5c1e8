"""The other files that Blender reads for the open one."""

import re
from collections.abc import Iterator
from pathlib import Path

import bpy

from .textures import files_of, is_file, sequence_files

_MATERIAL_LIBRARY = re.compile(rb"^\s*mtllib\s+(.+?)\s*$")


def dependencies(opened: Path) -> set[Path] | None:
    """Also those that are missing. None where they cannot be known."""
    named = {Path(path.replace("\\", "/")) for path in bpy.utils.blend_paths(absolute=True) if path}
    named |= {file for image in bpy.data.images if image.filepath for file in files_of(image)}
    series = (*bpy.data.images, *bpy.data.volumes, *bpy.data.cache_files)
    for block in series:
        if getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE":
            named |= set(sequence_files(Path(bpy.path.abspath(block.filepath, library=block.library))))
    # An empty path stands for the scene's own folder, which is no dependency.
    named = {path for path in named if not opened.resolve().is_relative_to(path.resolve())}
    suffix = opened.suffix.lower()
    if suffix == ".blend":
        return named | {opened.with_name(f"blendcache_{opened.stem}")}
    if suffix == ".obj":
        return named | set(_material_libraries(opened))
    if suffix.startswith(".usd"):
        layers = _usd_layers(opened)
        return None if layers is None else named | layers
    return named


def _material_libraries(path: Path) -> Iterator[Path]:
    yield path.with_suffix(".mtl")
    with path.open("rb") as lines:
        for found in filter(None, map(_MATERIAL_LIBRARY.match, lines)):
            yield path.parent / found[1].decode(errors="surrogateescape").strip('"').replace("\\", "/")


def _usd_layers(path: Path) -> set[Path] | None:
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    try:
        from pxr import UsdUtils
    except ImportError:
        return None
    layers, assets, unresolved = UsdUtils.ComputeAllDependencies(str(path))
    files = map(Path, [*(layer.realPath for layer in layers), *assets])
    return None if unresolved else set(filter(is_file, files))
