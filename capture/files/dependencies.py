"""The other files that Blender reads for the open one."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.io.sidecar_files import gltf_buffers, material_libraries
from ..scene.read_textures import files_of, sequence_files
from .blender_paths import blender_path
from .disk_caches import point_caches
from .usd_layers import usd_files


def dependencies(opened: Path) -> set[Path] | None:
    """Also those that are missing. None where they cannot be known."""
    named = {blender_path(path) for path in bpy.utils.blend_paths(absolute=True) if path}
    named |= {file for image in bpy.data.images if image.filepath for file in files_of(image)}
    series = (*bpy.data.images, *bpy.data.volumes, *bpy.data.cache_files)
    for block in series:
        if getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE":
            named |= set(sequence_files(blender_path(block.filepath, block.library)))
    # An empty path stands for the scene's own folder, which is no dependency.
    named = {path for path in named if not opened.resolve().is_relative_to(path.resolve())}
    suffix = opened.suffix.lower()
    if suffix == ".blend":
        imported = imported_by_nodes()
        return None if imported is None else named | imported | set(_bakes(opened))
    if suffix in (".gltf", ".glb"):
        return named | {path for path, _ in gltf_buffers(opened)}
    if suffix == ".obj":
        return named | set(material_libraries(opened))
    if suffix.startswith(".usd"):
        layers, is_complete = usd_files(opened)
        return named | layers if is_complete else None
    return named


def imported_by_nodes() -> set[Path] | None:
    """Blender lists none of them. None where a node is told its path by others."""
    nodes = (node for tree in bpy.data.node_groups if tree.users for node in tree.nodes)
    paths = [node.inputs["Path"] for node in nodes if node.bl_idname.startswith("GeometryNodeImport")]
    if any(path.is_linked for path in paths):
        return None
    return {blender_path(path.default_value, path.id_data.library) for path in paths if path.default_value}


def _bakes(opened: Path) -> Iterator[Path]:
    """Blender lists few of them. A folder that the author chose may hold much else, the scene included."""
    for file in (opened, *(blender_path(library.filepath) for library in bpy.data.libraries)):
        yield file.parent / f"blendcache_{file.stem}"
    for cache in point_caches():
        if cache.use_external and cache.is_baked:
            library = cache.id_data.library if cache.use_library_path else None
            yield from blender_path(cache.filepath, library).glob("*.bphys")
    for obj in bpy.data.objects:
        for modifier in obj.modifiers:
            for bake in getattr(modifier, "bakes", ()):
                shared = modifier.bake_directory and f"{modifier.bake_directory}/{bake.bake_id}"
                if folder := bake.directory if bake.use_custom_path else shared:
                    yield from (blender_path(folder, obj.library) / part for part in ("meta", "blobs"))
