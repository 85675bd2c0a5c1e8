"""Linked data that cannot be loaded, and what in the scene depends on it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import bpy

from ...core.errors import SceneProofError
from ...core.io.scene_files import too_new, why_unopened
from ...core.scene.inventory import BrokenLink, FileSearch
from ..rna import Dynamic, data_blocks
from ..scene.object_references import reachable
from .blender_paths import blender_path, is_file, is_relative
from .nearby_files import NearbyFiles


def check_libraries() -> None:
    """One that is there but cannot be read is bad input. An approval would drop what it provides."""
    for library in bpy.data.libraries:
        if fault := _fault_of(library):
            scenes = set(bpy.data.scenes)
            if dependants_of(list(library.users_id), bpy.data.user_map(), set()) & scenes:
                raise SceneProofError(f"its library {library.filepath} cannot be used: {fault}")


def broken_links(
    scene: bpy.types.Scene, objects: Mapping[str, bpy.types.Object], nearby: NearbyFiles
) -> tuple[BrokenLink, ...]:
    if not bpy.data.libraries:
        return ()
    lost: dict[bpy.types.Library, list[Dynamic]] = defaultdict(list)
    for block in data_blocks():
        if block.is_missing and block.library:
            lost[block.library].append(block)
    users = bpy.data.user_map() if lost else {}
    in_scene, links = set(scene.objects), []
    for library, blocks in lost.items():
        dependants = dependants_of(blocks, users, in_scene)
        path = blender_path(library.filepath)
        links.append(
            BrokenLink(
                shown_path=nearby.relative(path) if is_relative(library.filepath) else library.filepath,
                is_file_missing=library.is_missing,
                blocks=tuple(f"{block.bl_rna.name.lower()} '{block.name}'" for block in blocks),
                objects=tuple(name for name, obj in objects.items() if obj in dependants and obj in in_scene),
                is_used=scene in dependants or bool(dependants & in_scene),
                whereabouts=nearby.search(path) if library.is_missing else FileSearch(),
                fault=_fault_of(library) if library.is_missing else "",
            )
        )
    return tuple(links)


def _fault_of(library: bpy.types.Library) -> str:
    if not library.is_missing:
        is_too_new = library.version[0] > bpy.app.version[0]
        return too_new(tuple(library.version), bpy.app.version) if is_too_new else ""
    if not is_file(path := blender_path(library.filepath)):
        return ""
    return why_unopened(path, bpy.app.version) or "it is corrupt, or from a newer Blender"


def dependants_of(
    blocks: Iterable[bpy.types.ID],
    users: Mapping[bpy.types.ID, set[bpy.types.ID]],
    in_scene: set[bpy.types.Object],
) -> set[bpy.types.ID]:
    """The search ends at the scene's objects, or their children and neighbours would be blamed too."""
    ends = {*in_scene, *bpy.data.scenes}
    return set(reachable(blocks, lambda block: () if block in ends else users.get(block, ())))
