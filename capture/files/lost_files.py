"""The outside files that a copy of a scene no longer finds, because it has moved."""

from collections.abc import Iterator, Mapping

import bpy

from ..rna import Dynamic, data_blocks
from .blender_paths import blender_path, files_of, is_file

Places = Mapping[tuple[str, str], str]


def lost_files() -> list[str]:
    return [block.filepath for block in _blocks_with_files() if _is_lost(block)]


def file_places() -> Places:
    return {(b.id_type, b.name): str(blender_path(b.filepath)) for b in _blocks_with_files()}


def find_lost_files(places: Places) -> None:
    """`places` are those of the file that was copied."""
    for block in filter(_is_lost, _blocks_with_files()):
        if place := places.get((block.id_type, block.name)):
            block.filepath = place
    # Only now: reloading frees data.
    for name in [library.name for library in bpy.data.libraries if library.is_missing]:
        if (library := bpy.data.libraries.get(name)) and not _is_lost(library):
            library.reload()


def _blocks_with_files() -> Iterator[Dynamic]:
    for block in data_blocks("filepath"):
        is_inside = getattr(block, "packed_file", None) or isinstance(block, bpy.types.Text)
        if not (is_inside or block.library) and block.users and block.filepath not in ("", "<builtin>"):
            yield block


def _is_lost(block: bpy.types.ID) -> bool:
    return not any(map(is_file, files_of(block)))
