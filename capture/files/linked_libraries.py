"""Linked data that cannot be loaded, and what in the scene depends on it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import bpy

from ...core.errors import SceneProofError
from ...core.io.scene_files import too_new, why_unopened
from ...core.scene.inventory import BrokenLink, FileSearch
from ..scene.read_textures import is_file
from .blender_paths import blender_path
from .nearby_files import NearbyFiles


def check_libraries() -> None:
    """One that is there but cannot be read is bad input. An approval would drop what it provides."""
    for library in bpy.data.libraries:
        if fault := _fault_of(library):
            scenes = set(bpy.data.scenes)
            if dependants_of(list(library.users_id), bpy.data.user_map(), set()) & scenes:
                raise SceneProofError(f"its library {library.filepath} cannot be used: {fault}")


def broken_links(scene: Any, objects: Mapping[str, Any], nearby: NearbyFiles) -> tuple[BrokenLink, ...]:
    if not bpy.data.libraries:
        return ()
    lost: dict[Any, list[Any]] = defaultdict(list)
    for prop in bpy.data.bl_rna.properties:
        for block in getattr(bpy.data, prop.identifier) if prop.type == "COLLECTION" else ():
            if block.is_missing and block.library and block not in lost[block.library]:
                lost[block.library].append(block)
    users = bpy.data.user_map() if lost else {}
    in_scene, links = set(scene.objects), []
    for library, blocks in lost.items():
        dependants = dependants_of(blocks, users, in_scene)
        path = blender_path(library.filepath)
        links.append(
            BrokenLink(
                shown_path=nearby.relative(path) if library.filepath.startswith("//") else library.filepath,
                is_file_missing=library.is_missing,
                blocks=tuple(f"{block.bl_rna.name.lower()} '{block.name}'" for block in blocks),
                objects=tuple(name for name, obj in objects.items() if obj in dependants and obj in in_scene),
                is_used=scene in dependants or bool(dependants & in_scene),
                whereabouts=nearby.search(path) if library.is_missing else FileSearch(),
                fault=_fault_of(library) if library.is_missing else "",
            )
        )
    return tuple(links)


def _fault_of(library: Any) -> str:
    if not library.is_missing:
        is_too_new = library.version[0] > bpy.app.version[0]
        return too_new(tuple(library.version), bpy.app.version) if is_too_new else ""
    if not is_file(path := blender_path(library.filepath)):
        return ""
    return why_unopened(path, bpy.app.version) or "it is corrupt, or from a newer Blender"


def dependants_of(blocks: list[Any], users: Mapping[Any, set[Any]], in_scene: set[Any]) -> set[Any]:
    """The search ends at the scene's objects, or their children and neighbours would be blamed too."""
    reached, pending = set(blocks), list(blocks)
    while pending:
        block = pending.pop()
        if block not in in_scene and not isinstance(block, bpy.types.Scene):
            new = users.get(block, set()) - reached
            reached |= new
            pending += new
    return reached
