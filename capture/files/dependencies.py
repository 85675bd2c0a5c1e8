"""The other files that Blender reads for the open one."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.io.project import real_path
from ...core.io.sidecar_files import gltf_buffers, material_libraries
from ..rna import Dynamic, dynamic
from .blender_paths import bake_folder, blender_path, files_of, is_file, sequence_files
from .disk_caches import point_caches
from .usd_layers import usd_files


def dependencies(opened: Path) -> set[Path] | None:
    """Also those that are missing. None where they cannot be known."""
    named = {blender_path(path) for path in bpy.utils.blend_paths(absolute=True) if path}
    named |= {file for image in bpy.data.images if image.filepath for file in files_of(image)}
    named |= {file for file, _ in sequence_frames()}
    named |= {
        blender_path(layer.filepath, cache.library)
        for cache in bpy.data.cache_files
        for layer in cache.layers
    }
    # An empty path stands for the scene's own folder, which is no dependency.
    named = {path for path in named if not real_path(opened).is_relative_to(real_path(path))}
    parts = [parts_of(opened), *map(usd_files, _usd_caches() - {opened})]
    if not all(is_complete for _, is_complete in parts):
        return None
    return named.union(*(files for files, _ in parts), _bakes(opened) if is_blend(opened) else ())


def parts_of(opened: Path) -> tuple[set[Path], bool]:
    """What any object may be made of, which Blender does not list, and whether that is all of it."""
    suffix = opened.suffix.lower()
    if suffix in (".gltf", ".glb"):
        # A buffer can hold an image, and be any file.
        return {file for file, _ in gltf_buffers(opened)}, True
    if suffix == ".obj":
        return set(material_libraries(opened)), True
    if suffix.startswith(".usd"):
        return usd_files(opened)
    paths = import_sockets()
    if any(path.is_linked for path in paths):
        return set(), False
    return {blender_path(p.default_value, p.id_data.library) for p in paths if p.default_value}, True


def import_sockets() -> list[Dynamic]:
    nodes = (node for tree in bpy.data.node_groups if tree.users for node in tree.nodes)
    return [node.inputs["Path"] for node in nodes if node.bl_idname.startswith("GeometryNodeImport")]


def sequence_frames() -> Iterator[tuple[Path, bpy.types.ID]]:
    """Each with the data that is read from it."""
    for block in (*bpy.data.images, *bpy.data.movieclips, *bpy.data.volumes, *bpy.data.cache_files):
        if getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE":
            yield from ((file, block) for file in sequence_files(blender_path(block.filepath, block.library)))


def is_blend(opened: Path) -> bool:
    return opened.suffix.lower() == ".blend"


def _usd_caches() -> set[Path]:
    """Blender lists only the top layer of one that a modifier or a constraint plays."""
    paths = (blender_path(cache.filepath, cache.library) for cache in bpy.data.cache_files)
    return {path for path in paths if path.suffix.lower().startswith(".usd") and is_file(path)}


def _bakes(opened: Path) -> Iterator[Path]:
    """Blender lists few of them. A folder that the author chose may hold much else, the scene included."""
    yield from map(bake_folder, (opened, *(blender_path(lib.filepath) for lib in bpy.data.libraries)))
    for cache in point_caches():
        if cache.use_external and cache.is_baked:
            library = cache.id_data.library if cache.use_library_path else None
            yield from blender_path(cache.filepath, library).glob("*.bphys")
    for obj in bpy.data.objects:
        for modifier in dynamic(obj).modifiers:
            for bake in getattr(modifier, "bakes", ()):
                shared = modifier.bake_directory and f"{modifier.bake_directory}/{bake.bake_id}"
                if folder := bake.directory if bake.use_custom_path else shared:
                    yield from (blender_path(folder, obj.library) / part for part in ("meta", "blobs"))
