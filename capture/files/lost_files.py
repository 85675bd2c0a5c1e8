"""The outside files that a copy of a scene no longer finds, because it has moved."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import bpy

from ..scene.read_textures import files_of, is_file

Places = Mapping[tuple[str, str], str]


def lost_files() -> list[str]:
    return [block.filepath for _, block in _blocks_with_files() if _is_lost(block)]


def file_places() -> Places:
    return {key: _place(block) for key, block in _blocks_with_files()}


def find_lost_files(places: Places) -> None:
    """`places` are those of the file that was copied."""
    for key, block in list(_blocks_with_files()):
        if _is_lost(block) and key in places:
            block.filepath = places[key]
    # Only now: reloading frees data.
    for name in [library.name for library in bpy.data.libraries if library.is_missing]:
        if (library := bpy.data.libraries.get(name)) and not _is_lost(library):
            library.reload()


def _blocks_with_files() -> Iterator[tuple[tuple[str, str], bpy.types.ID]]:
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and "filepath" in prop.fixed_type.properties:
            for block in getattr(bpy.data, prop.identifier):
                is_inside = getattr(block, "packed_file", None) or isinstance(block, bpy.types.Text)
                if (
                    not (is_inside or block.library)
                    and block.users
                    and block.filepath not in ("", "<builtin>")
                ):
                    yield (prop.identifier, block.name), block


def _place(block: bpy.types.ID) -> str:
    return os.path.normpath(str(bpy.path.abspath(block.filepath.replace("\\", "/"))))


def _is_lost(block: bpy.types.ID) -> bool:
    paths = files_of(block) if isinstance(block, bpy.types.Image) else [Path(_place(block))]
    return not any(map(is_file, paths))
