"""The outside files that a copy of a scene no longer finds, because it has moved."""

from collections.abc import Iterator, Mapping

import bpy

from ..rna import Dynamic, data_blocks
from .blender_paths import blender_path, files_of, is_file
from .dependencies import import_sockets

Places = Mapping[str, str]


def lost_files() -> list[str]:
    return [getattr(owner, name) for owner, name in _paths() if _is_lost(owner, name)]


def file_places() -> Places:
    return {repr(owner): str(blender_path(getattr(owner, name))) for owner, name in _paths()}


def find_lost_files(places: Places) -> None:
    """`places` are those of the file that was copied."""
    for owner, name in _paths():
        if _is_lost(owner, name) and repr(owner) in places:
            setattr(owner, name, places[repr(owner)])
    # Only now: reloading frees data.
    for name in [library.name for library in bpy.data.libraries if library.is_missing]:
        if name in bpy.data.libraries and not _is_lost(bpy.data.libraries[name], "filepath"):
            bpy.data.libraries[name].reload()


def _paths() -> Iterator[tuple[Dynamic, str]]:
    """Each as a struct and the name of its property."""
    for block in data_blocks("filepath"):
        is_inside = getattr(block, "packed_file", None) or isinstance(block, bpy.types.Text)
        if not (is_inside or block.library) and block.users and block.filepath not in ("", "<builtin>"):
            yield block, "filepath"
    for socket in import_sockets():
        if socket.default_value and not (socket.is_linked or socket.id_data.library):
            yield socket, "default_value"


def _is_lost(owner: Dynamic, name: str) -> bool:
    is_image = isinstance(owner, bpy.types.Image)
    return not any(map(is_file, files_of(owner) if is_image else [blender_path(getattr(owner, name))]))
