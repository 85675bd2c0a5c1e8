"""The files from outside the project that a render of the open file could show."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy

from ...core.io.project import asset_folders, is_inside, project_folder
from ...core.io.sidecar_files import gltf_buffers, material_libraries
from ..scene.naming import objects_by_name
from ..scene.read_textures import files_of, is_file, sequence_files
from .blender_paths import blender_path
from .dependencies import imported_by_nodes
from .linked_libraries import dependants_of
from .usd_layers import usd_files

ANY_OBJECT = ""
_UNKNOWN = Path("/(any file: its path is put together as it renders)")


def outside_test(opened: Path, allowed: Sequence[Path]) -> Callable[[Path], bool]:
    """A file that is not there shows nothing."""
    blenders_own = map(Path, filter(None, [bpy.utils.system_resource("DATAFILES")]))
    folders = [project_folder(opened), *asset_folders(opened), *blenders_own, *allowed]
    return lambda file: (file == _UNKNOWN or is_file(file)) and not any(is_inside(file, f) for f in folders)


def outside_files(opened: Path, allowed: Sequence[Path] = ()) -> dict[str, tuple[str, ...]]:
    """For each, the objects that show it. With none, as for a sky, it shows only in views of the scene."""
    is_outside = outside_test(opened, allowed)
    found = {str(file): {ANY_OBJECT} for file in _parts_of(opened) if is_outside(file)}
    named = [(file, blocks) for file, blocks in _named_files(opened) if is_outside(file)]
    users, objects = (bpy.data.user_map(), objects_by_name()) if named else ({}, {})
    for file, blocks in named:
        reached = dependants_of(blocks, users, set())
        if not reached.isdisjoint(bpy.data.scenes):
            found.setdefault(str(file), set()).update(name for name, obj in objects.items() if obj in reached)
    return {file: tuple(sorted(found[file])) for file in sorted(found)}


def _named_files(opened: Path) -> Iterator[tuple[Path, list[Any]]]:
    """Each with the data that is read from it."""
    for library in bpy.data.libraries:
        if not library.packed_file:
            yield blender_path(library.filepath), list(library.users_id)
    for image in bpy.data.images:
        # Importers pack what they read from the disk. Blender passes over what is packed for a sequence.
        is_packed = image.source in ("FILE", "TILED") and len(image.packed_files) == max(1, len(image.tiles))
        if image.use_multiview:
            yield _UNKNOWN, [image]
        elif image.source not in ("GENERATED", "VIEWER") and not (is_packed and _is_blend(opened)):
            yield from ((file, [image]) for file in files_of(image))
    for block in (*bpy.data.images, *bpy.data.movieclips, *bpy.data.volumes, *bpy.data.cache_files):
        file = blender_path(block.filepath, block.library)
        if getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE":
            yield from ((frame, [block]) for frame in sequence_files(file))
        if block.id_type != "IMAGE" and not getattr(block, "packed_file", None):
            yield file, [block]


def _parts_of(opened: Path) -> set[Path]:
    """What any object may be made of. A glTF's buffer can hold an image, and be any file."""
    suffix = opened.suffix.lower()
    if suffix in (".gltf", ".glb"):
        return {file for file, _ in gltf_buffers(opened)}
    if suffix.startswith(".usd"):
        return usd_files(opened)[0]
    if suffix == ".obj":
        return set(material_libraries(opened))
    imported = imported_by_nodes()
    return {_UNKNOWN} if imported is None else imported


def _is_blend(opened: Path) -> bool:
    return opened.suffix.lower() == ".blend"
